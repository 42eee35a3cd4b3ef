/* A program of release 1.0. It runs in the repository's root, and takes a folder to write into. */

#include <motoric/c.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(holds) ((holds) ? (void)0 : fail(__LINE__))

static const char* const cartpole = "examples/cartpole/policy";

static void fail(int line) {
  fprintf(stderr, "%s:%d does not hold; the last error: %s\n", __FILE__, line, motoric_error());
  exit(1);
}

static void count_note(const char* note, void* count) { *(int*)count += *note != 0; }

static void use_runner(motoric_options* options, motoric_loop* loop) {
  const float observation[5] = {0, -1, 0, 0, 0};
  float action = 0;
  size_t size = 0;
  motoric_options_set_max_size(options, "batch", 2);
  motoric_policy* policy = motoric_policy_open(cartpole, options);
  EXPECT(motoric_policy_observation_size(policy) == 5 && motoric_policy_action_size(policy) == 1);
  motoric_runner* runner = motoric_runner_create(policy, options);
  motoric_policy_destroy(policy);

  EXPECT(motoric_runner_resize(runner, "time", 1) == MOTORIC_UNKNOWN_NAME);
  EXPECT(motoric_runner_resize(runner, "batch", 1) == MOTORIC_OK);
  EXPECT(motoric_runner_act(runner, observation, 4, &action, 1) == MOTORIC_WRONG_SIZE);
  EXPECT(motoric_runner_act(runner, observation, 5, &action, 1) == MOTORIC_OK);
  printf("%.4f\n", action);
  memcpy(motoric_runner_input(runner, "obs", NULL), observation, sizeof observation);
  motoric_runner_reset(runner);
  motoric_runner_warm(runner);
  EXPECT(motoric_runner_step(runner) == MOTORIC_OK);
  EXPECT(*motoric_runner_output(runner, "action", &size) == action && size == 1);
  EXPECT(motoric_runner_input_bytes(runner, "obs", &size) == NULL && *motoric_error() != 0);
  EXPECT(motoric_loop_wait_for_runner(loop, runner) > 0);
  motoric_runner_destroy(runner);
}

static void use_controller(motoric_options* options, motoric_loop* loop, const char* log) {
  size_t size = 0;
  int kind = -1;
  motoric_options_set_robot_file(options, "examples/cartpole/robot.yaml");
  motoric_options_set_log(options, log);
  motoric_options_set_api_key(options, "");
  motoric_options_add_joint(options, "hinge");
  motoric_options_add_joint(options, "slider");
  motoric_options_add_sensor(options, "spare", 2);
  motoric_controller* controller = motoric_controller_open(cartpole, options);
  EXPECT(controller != NULL && motoric_controller_period(controller) == 0.02);
  EXPECT(strcmp(motoric_controller_joint(controller, 0), "hinge") == 0);
  EXPECT(motoric_controller_sensor(controller, "spare", &size) != NULL && size == 2);
  EXPECT(motoric_controller_image(controller, "depth", &size) == NULL);
  motoric_controller_ground_points(controller, &size);
  EXPECT(size == 0);
  motoric_controller_command(controller, &size);
  EXPECT(size == 0 && motoric_controller_set_prompt(controller, "up") == MOTORIC_OK);
  for (size_t i = 0; motoric_controller_need(controller, i, &kind, &size) != NULL; ++i) {
    const char* name = motoric_controller_need(controller, i, NULL, NULL);
    double* values = motoric_controller_reading(controller, name, NULL);
    EXPECT(kind == MOTORIC_NEED_READING && size == 2);
    values[0] = values[1] = 0.01;
  }

  EXPECT(motoric_controller_swap(controller, cartpole, NULL) == 1);
  EXPECT(motoric_controller_swap(controller, "nowhere", NULL) == 0);
  motoric_controller_stand(controller);
  motoric_controller_start(controller);
  motoric_controller_warm(controller);
  double now = 0;
  while (!motoric_controller_step(controller, now, now)->acted) EXPECT((now += 0.02) < 20);
  now += 0.02;
  EXPECT(motoric_controller_is_due(controller, now));
  const motoric_control_status* status = motoric_controller_step(controller, now, now);
  EXPECT(status->mode == MOTORIC_MODE_RUNNING && status->fault == MOTORIC_FAULT_NONE);
  EXPECT(*status->culprit == 0 && status->unfamiliar_count == 0 && status->policy == 1);
  EXPECT(status->missed_steps == 0 && status->dropped == 0 && !status->is_holding);
  EXPECT(!status->is_position_limited && !status->is_rate_limited);
  EXPECT(motoric_controller_targets(controller, &size)[1].effort != 0 && size == 2);

  EXPECT(motoric_loop_wait_for_controller(loop, controller) > 0);
  motoric_controller_step(controller, now + 0.02, now - 9);
  EXPECT(status->mode == MOTORIC_MODE_FALLBACK && status->fault == MOTORIC_FAULT_STALE_READING);
  motoric_controller_clear(controller);
  motoric_controller_stop(controller);
  EXPECT(motoric_controller_step(controller, now + 0.04, now + 0.04)->mode == MOTORIC_MODE_DAMPING);
  EXPECT(motoric_controller_close_log(controller));
  motoric_controller_destroy(controller);
}

static void expect_in_order(const int* numbers, int count) {
  for (int i = 0; i < count; ++i) EXPECT(numbers[i] == i);
}

/* What a program that is already built has taken from the header. */
static void check_binary_form(void) {
  const int statuses[] = {MOTORIC_OK,
                          MOTORIC_WRONG_SIZE,
                          MOTORIC_UNKNOWN_NAME,
                          MOTORIC_MISSING_INPUT,
                          MOTORIC_NON_FINITE_INPUT,
                          MOTORIC_INVALID_MASK,
                          MOTORIC_NON_FINITE_OUTPUT,
                          MOTORIC_INVALID_TOKEN};
  const int modes[] = {MOTORIC_MODE_DAMPING, MOTORIC_MODE_RAMPING, MOTORIC_MODE_STANDING,
                       MOTORIC_MODE_RUNNING, MOTORIC_MODE_FALLBACK};
  const int faults[] = {MOTORIC_FAULT_NONE,
                        MOTORIC_FAULT_INVALID_READING,
                        MOTORIC_FAULT_STALE_READING,
                        MOTORIC_FAULT_INVALID_TIME,
                        MOTORIC_FAULT_MISSED_DEADLINE,
                        MOTORIC_FAULT_POSITION,
                        MOTORIC_FAULT_VELOCITY,
                        MOTORIC_FAULT_TILT,
                        MOTORIC_FAULT_UNFAMILIAR,
                        MOTORIC_FAULT_POLICY};
  const int needs[] = {MOTORIC_NEED_READING, MOTORIC_NEED_SENSOR, MOTORIC_NEED_IMAGE};
  expect_in_order(statuses, 8);
  expect_in_order(modes, 5);
  expect_in_order(faults, 10);
  expect_in_order(needs, 3);

#define AT(field, offset) EXPECT(offsetof(motoric_control_status, field) == (offset))
  AT(mode, 0), AT(fault, 4), AT(culprit, 8), AT(unfamiliar, 16), AT(unfamiliar_count, 24);
  AT(missed_steps, 32), AT(policy, 40), AT(dropped, 48), AT(acted, 56), AT(is_holding, 57);
  AT(is_position_limited, 58), AT(is_rate_limited, 59);
  const motoric_joint_target target = {1, 2, 3, 4};
  EXPECT(sizeof target == 32 && target.position == 1 && target.kp == 2 && target.kd == 3);
}

int main(int count, char** words) {
  char log[4096];
  int notes = 0;
  EXPECT(count == 2 && *motoric_version() != 0);
  snprintf(log, sizeof log, "%s/c.mcap", words[1]);

  motoric_options* options = motoric_options_create();
  motoric_options_set(options, "precision", "float32");
  motoric_options_set_entry(options, "act");
  motoric_options_set_expect(options, "");
  motoric_options_set_notes(options, count_note, &notes);
  motoric_options_set_threads(options, 1);
  motoric_options_set_sample(options, false);
  motoric_options_set_seed(options, 0);
  motoric_options_set_priority(options, 0);
  motoric_options_set_core(options, -1);
  motoric_options_set_lock_memory(options, false);
  motoric_loop* loop = motoric_loop_create(0.001, options);
  const double start = motoric_now();
  EXPECT(motoric_loop_wait(loop) >= start && motoric_loop_missed(loop) == 0);

  use_runner(options, loop);
  use_controller(options, loop, log);
  check_binary_form();
  EXPECT(notes > 0 && *motoric_describe_status(MOTORIC_OK) != 0);
  EXPECT(*motoric_describe_mode(MOTORIC_MODE_RUNNING) != 0 &&
         *motoric_describe_fault(MOTORIC_FAULT_TILT) != 0);
  motoric_loop_destroy(loop);
  motoric_options_destroy(options);
  return 0;
}
