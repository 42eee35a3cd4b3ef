/* A whole robot program: a control loop at 500 Hz, and an operator's console on standard input.
 *
 *     robot SOCKET POLICY LOG.mcap [KEY=VALUE]... */

#include <motoric/c.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "bus.h"

static motoric_controller* controller;

/* Between the console and the loop, which must never wait for it. */
static _Atomic double wanted_velocity[3];
static _Atomic(char*) wanted_policy;
static atomic_bool is_ending;
static atomic_int seen_mode, seen_fault;
static _Atomic(const char*) seen_culprit, seen_unfamiliar;

/* The loop. It prints nothing, since a terminal may block. */

static void* control(void* bus_pointer) {
  const int bus = *(const int*)bus_pointer;
  motoric_options* options = motoric_options_create();
  motoric_options_set_priority(options, 80);
  motoric_loop* loop = motoric_loop_create(bus_period, options);
  motoric_options_destroy(options);

  double* position = motoric_controller_reading(controller, "joint_position", NULL);
  double* velocity = motoric_controller_reading(controller, "joint_velocity", NULL);
  double* orientation = motoric_controller_reading(controller, "base_orientation", NULL);
  double* angular = motoric_controller_reading(controller, "base_angular_velocity", NULL);
  double* linear = motoric_controller_reading(controller, "base_linear_velocity", NULL);
  size_t command_size = 0;
  double* command = motoric_controller_command(controller, &command_size);
  const motoric_joint_target* targets = motoric_controller_targets(controller, NULL);

  struct State state = {0};
  for (bool is_last = loop == NULL; !is_last;) {
    const double now = motoric_loop_wait_for_controller(loop, controller);
    while (recv(bus, &state, sizeof state, MSG_DONTWAIT) > 0) continue; /* The newest counts. */
    memcpy(position, state.position, sizeof state.position);
    memcpy(velocity, state.velocity, sizeof state.velocity);
    memcpy(orientation, state.orientation, sizeof state.orientation);
    memcpy(angular, state.angular_velocity, sizeof state.angular_velocity);
    memcpy(linear, state.linear_velocity, sizeof state.linear_velocity);
    for (size_t i = 0; i < command_size && i < 3; ++i) command[i] = wanted_velocity[i];

    is_last = is_ending;
    if (is_last) motoric_controller_stop(controller);
    const motoric_control_status* status = motoric_controller_step(controller, now, state.time);

    struct Command out;
    for (int i = 0; i < joint_count; ++i) {
      out.motors[i].position = targets[i].position;
      out.motors[i].kp = targets[i].kp;
      out.motors[i].kd = targets[i].kd;
      out.motors[i].torque = targets[i].effort;
    }
    send(bus, &out, sizeof out, MSG_DONTWAIT | MSG_NOSIGNAL);

    /* After a stop or a fault, it must not walk off at the old speed. */
    if (seen_mode == MOTORIC_MODE_RUNNING && status->mode != MOTORIC_MODE_RUNNING) {
      for (int i = 0; i < 3; ++i) wanted_velocity[i] = 0;
    }
    seen_unfamiliar = status->unfamiliar_count > 0 ? status->unfamiliar[0] : NULL;
    seen_culprit = status->culprit;
    seen_fault = status->fault;
    seen_mode = status->mode;
  }
  motoric_loop_destroy(loop);
  return NULL;
}

/* The console. */

static void* listen_to_operator(void* unused) {
  char line[4096];
  while (fgets(line, sizeof line, stdin) != NULL) {
    line[strcspn(line, "\r\n")] = '\0';
    double go[3] = {0};
    if (strcmp(line, "quit") == 0) break;
    if (strcmp(line, "stand") == 0) {
      motoric_controller_stand(controller);
    } else if (strcmp(line, "start") == 0) {
      motoric_controller_start(controller);
    } else if (strcmp(line, "clear") == 0) {
      motoric_controller_clear(controller);
    } else if (sscanf(line, "go %lf %lf %lf", &go[0], &go[1], &go[2]) > 0) {
      for (int i = 0; i < 3; ++i) wanted_velocity[i] = go[i];
    } else if (strncmp(line, "swap ", 5) == 0) {
      char* none = NULL;
      char* path = strdup(line + 5);
      if (!atomic_compare_exchange_strong(&wanted_policy, &none, path)) free(path);
    } else {
      motoric_controller_stop(controller); /* Any other line does, an empty one too. */
    }
  }
  is_ending = true;
  return unused;
}

/* Loading a policy takes time, in which the console must still hear a stop. */
static void serve_until_the_end(void) {
  int mode = -1;
  const char* unfamiliar = NULL;
  for (; !is_ending; nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL)) {
    char* path = atomic_exchange(&wanted_policy, NULL);
    if (path != NULL)
      puts(motoric_controller_swap(controller, path, NULL) ? "swapped" : motoric_error());
    free(path);
    if (mode != seen_mode) {
      mode = seen_mode;
      printf("%s", motoric_describe_mode(mode));
      if (mode == MOTORIC_MODE_FALLBACK)
        printf(": %s (%s)", motoric_describe_fault(seen_fault), seen_culprit);
      puts("");
    }
    if (unfamiliar != seen_unfamiliar && (unfamiliar = seen_unfamiliar) != NULL)
      printf("unlike training: %s\n", unfamiliar);
  }
}

static void end(int signal_number) {
  (void)signal_number;
  is_ending = true;
}

static motoric_controller* open_controller(int argc, char** argv) {
  motoric_options* options = motoric_options_create();
  for (int i = 0; i < joint_count; ++i) motoric_options_add_joint(options, joint_names[i]);
  motoric_options_set_log(options, argv[3]);
  for (int i = 4; i < argc; ++i) {
    char* value = argv[i];
    const char* key = strsep(&value, "=");
    motoric_options_set(options, key, value);
  }
  motoric_controller* opened = motoric_controller_open(argv[2], options);
  motoric_options_destroy(options);
  return opened;
}

int main(int argc, char** argv) {
  if (argc < 4) return fputs("usage: robot SOCKET POLICY LOG.mcap [KEY=VALUE]...\n", stderr), 2;
  setvbuf(stdout, NULL, _IOLBF, 0);
  const struct sockaddr_un address = bus_address(argv[1]);
  int bus = socket(AF_UNIX, SOCK_SEQPACKET, 0);
  if (connect(bus, (const struct sockaddr*)&address, sizeof address) != 0)
    return perror(argv[1]), 1;
  controller = open_controller(argc, argv);
  if (controller == NULL) return fprintf(stderr, "error: %s\n", motoric_error()), 1;

  signal(SIGINT, end);
  signal(SIGTERM, end);
  pthread_t loop_thread, console_thread;
  pthread_create(&loop_thread, NULL, control, &bus);
  pthread_create(&console_thread, NULL, listen_to_operator, NULL);
  serve_until_the_end();
  pthread_join(loop_thread, NULL);
  pthread_cancel(console_thread);
  pthread_join(console_thread, NULL);

  const bool is_logged = motoric_controller_close_log(controller);
  if (!is_logged) fprintf(stderr, "error: %s\n", motoric_error());
  motoric_controller_destroy(controller);
  close(bus);
  return is_logged ? 0 : 1;
}
