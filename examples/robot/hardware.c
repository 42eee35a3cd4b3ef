/* Stands in for a real quadruped: MuJoCo in real time, behind a socket. It knows nothing of
 * motoric.
 *
 *     hardware SCENE SOCKET */

#include <mujoco/mujoco.h>
#include <time.h>
#include <unistd.h>

#include "bus.h"

/* As real motor drivers do, it damps the joints if commands stop coming. */
enum { watchdog_steps = 50 };
static const double watchdog_kd = 3;

static int joint_ids[joint_count];
static int actuator_ids[joint_count];

static void drive(mjModel* model, mjData* data, const struct Command* command, bool is_silent) {
  for (int i = 0; i < joint_count; ++i) {
    const int actuator = actuator_ids[i];
    const double kp = is_silent ? 0 : command->motors[i].kp;
    model->actuator_gainprm[mjNGAIN * actuator] = kp;
    mjtNum* bias = model->actuator_biasprm + mjNBIAS * actuator;
    bias[0] = is_silent ? 0 : command->motors[i].torque;
    bias[1] = -kp;
    bias[2] = is_silent ? -watchdog_kd : -command->motors[i].kd;
    data->ctrl[actuator] = command->motors[i].position;
  }
  mj_step(model, data);
}

static struct State measure(const mjModel* model, const mjData* data, struct timespec now) {
  struct State state = {.time = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec};
  for (int i = 0; i < joint_count; ++i) {
    state.position[i] = data->qpos[model->jnt_qposadr[joint_ids[i]]];
    state.velocity[i] = data->qvel[model->jnt_dofadr[joint_ids[i]]];
  }
  mjtNum inverse[4];
  mju_copy4(state.orientation, data->qpos + 3);
  mju_negQuat(inverse, state.orientation);
  mju_rotVecQuat(state.linear_velocity, data->qvel, inverse);
  mju_copy3(state.angular_velocity, data->qvel + 3);
  return state;
}

static void sleep_one_period(struct timespec* due) {
  due->tv_nsec += (long)(bus_period * 1e9);
  due->tv_sec += due->tv_nsec / 1000000000;
  due->tv_nsec %= 1000000000;
  clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, due, NULL);
}

/* Runs until the program hangs up. */
static void serve(mjModel* model, mjData* data, int bus) {
  struct Command command = {0};
  int silence = watchdog_steps;
  struct timespec due;
  clock_gettime(CLOCK_MONOTONIC, &due);
  for (;; sleep_one_period(&due)) {
    ssize_t size = 0;
    while ((size = recv(bus, &command, sizeof command, MSG_DONTWAIT)) > 0) silence = 0;
    if (size == 0) return;
    drive(model, data, &command, silence++ >= watchdog_steps);
    const struct State state = measure(model, data, due);
    send(bus, &state, sizeof state, MSG_DONTWAIT | MSG_NOSIGNAL);
  }
}

/* The scene is made for training, in which only the feet collide. This robot also lies down. */
static mjModel* load(const char* path, char* error, int error_size) {
  mjSpec* spec = mj_parseXML(path, NULL, error, error_size);
  if (spec == NULL) return NULL;
  for (mjsElement* geom = mjs_firstElement(spec, mjOBJ_GEOM); geom != NULL;
       geom = mjs_nextElement(spec, geom)) {
    mjsGeom* shape = mjs_asGeom(geom);
    shape->conaffinity = shape->type == mjGEOM_PLANE;
    shape->contype = shape->type != mjGEOM_PLANE;
  }
  mjModel* model = mj_compile(spec, NULL);
  if (model == NULL) snprintf(error, error_size, "%s", mjs_getError(spec));
  mj_deleteSpec(spec);
  return model;
}

int main(int argc, char** argv) {
  char error[500] = "usage: hardware SCENE SOCKET";
  mjModel* model = argc == 3 ? load(argv[1], error, sizeof error) : NULL;
  if (model == NULL) return fprintf(stderr, "%s\n", error), 1;
  model->opt.timestep = bus_period;
  model->opt.iterations = model->opt.ls_iterations = 30;
  for (int i = 0; i < joint_count; ++i) {
    joint_ids[i] = mj_name2id(model, mjOBJ_JOINT, joint_names[i]);
    actuator_ids[i] = mj_name2id(model, mjOBJ_ACTUATOR, joint_names[i]);
    if (joint_ids[i] < 0 || actuator_ids[i] < 0)
      return fprintf(stderr, "%s: has no joint and servo '%s'\n", argv[1], joint_names[i]), 1;
  }

  /* It is switched on lying down. */
  mjData* data = mj_makeData(model);
  mj_resetDataKeyframe(model, data, 0);
  while (data->time < 3) drive(model, data, &(struct Command){0}, true);

  const struct sockaddr_un address = bus_address(argv[2]);
  const int listener = socket(AF_UNIX, SOCK_SEQPACKET, 0);
  if (bind(listener, (const struct sockaddr*)&address, sizeof address) != 0 ||
      listen(listener, 1) != 0)
    return perror(argv[2]), 1;
  printf("lying at a height of %.2f m\n", data->qpos[2]);
  fflush(stdout);
  const int bus = accept(listener, NULL, NULL);
  unlink(argv[2]);
  serve(model, data, bus);
  printf("ended %.2f m from the start, at a height of %.2f m\n", mju_norm(data->qpos, 2),
         data->qpos[2]);
  mj_deleteData(data);
  mj_deleteModel(model);
  return 0;
}
