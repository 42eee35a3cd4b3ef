/* motoric for C99, and for any language that can call C. The C++ headers beside this one say more
 * of each call.
 *
 * The binary interface is stable: handles are opaque, numbers keep their meanings though new ones
 * may come, motoric_control_status grows only at its end, and motoric_joint_target never. No
 * exception leaves these functions. One that can fail returns NULL, false or 0, and motoric_error
 * says why. Those under "stepping" give at most a status, take no NULL handle, and never allocate,
 * lock or call the system. */
#ifndef MOTORIC_C_H
#define MOTORIC_C_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* NOLINTBEGIN(readability-identifier-naming): these are C's conventions. */
#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct motoric_options motoric_options;
typedef struct motoric_policy motoric_policy;
typedef struct motoric_runner motoric_runner;
typedef struct motoric_controller motoric_controller;
typedef struct motoric_loop motoric_loop;

const char* motoric_version(void);
/* Of this thread's latest failure. It lasts until the next. */
const char* motoric_error(void);

/* Options. Each function that takes them reads those that concern it, and takes NULL for none. If a
 * setter fails, so does that function. Texts are copied. */

motoric_options* motoric_options_create(void);
void motoric_options_destroy(motoric_options* options);
/* As --set KEY=VALUE. */
void motoric_options_set(motoric_options* options, const char* key, const char* value);
void motoric_options_set_entry(motoric_options* options, const char* entry);
void motoric_options_set_expect(motoric_options* options, const char* digest);
void motoric_options_set_notes(motoric_options* options,
                               void (*hear)(const char* note, void* context), void* context);
void motoric_options_set_threads(motoric_options* options, size_t threads);
void motoric_options_set_sample(motoric_options* options, bool sample);
void motoric_options_set_seed(motoric_options* options, uint64_t seed);
/* For a runner. */
void motoric_options_set_max_size(motoric_options* options, const char* axis, size_t size);
/* For a controller. Add the joints in the hardware's order. */
void motoric_options_set_robot_file(motoric_options* options, const char* path);
void motoric_options_set_log(motoric_options* options, const char* path);
void motoric_options_set_api_key(motoric_options* options, const char* key);
void motoric_options_add_joint(motoric_options* options, const char* name);
void motoric_options_add_sensor(motoric_options* options, const char* name, size_t size);
/* For a loop. */
void motoric_options_set_priority(motoric_options* options, int priority);
void motoric_options_set_core(motoric_options* options, int core);
void motoric_options_set_lock_memory(motoric_options* options, bool lock);

/* A policy and its runners. A runner keeps its policy alive. */

motoric_policy* motoric_policy_open(const char* path, const motoric_options* options);
void motoric_policy_destroy(motoric_policy* policy);
size_t motoric_policy_observation_size(const motoric_policy* policy);
size_t motoric_policy_action_size(const motoric_policy* policy);

motoric_runner* motoric_runner_create(const motoric_policy* policy, const motoric_options* options);
void motoric_runner_destroy(motoric_runner* runner);
/* Each gives a buffer that stays in place, and its number of elements unless `size` is NULL. */
float* motoric_runner_input(motoric_runner* runner, const char* name, size_t* size);
uint8_t* motoric_runner_input_bytes(motoric_runner* runner, const char* name, size_t* size);
const float* motoric_runner_output(const motoric_runner* runner, const char* name, size_t* size);

/* Stepping. A status other than MOTORIC_OK means that no action was written. */
enum {
  MOTORIC_OK = 0,
  MOTORIC_WRONG_SIZE = 1,
  MOTORIC_UNKNOWN_NAME = 2,
  MOTORIC_MISSING_INPUT = 3,
  MOTORIC_NON_FINITE_INPUT = 4,
  MOTORIC_INVALID_MASK = 5,
  MOTORIC_NON_FINITE_OUTPUT = 6,
  MOTORIC_INVALID_TOKEN = 7
};
const char* motoric_describe_status(int status);
int motoric_runner_act(motoric_runner* runner, const float* observation, size_t observation_size,
                       float* action, size_t action_size);
int motoric_runner_step(motoric_runner* runner);
int motoric_runner_resize(motoric_runner* runner, const char* axis, size_t size);
void motoric_runner_reset(motoric_runner* runner);
void motoric_runner_warm(motoric_runner* runner);

/* A controller. */

enum {
  MOTORIC_MODE_DAMPING = 0,
  MOTORIC_MODE_RAMPING = 1,
  MOTORIC_MODE_STANDING = 2,
  MOTORIC_MODE_RUNNING = 3,
  MOTORIC_MODE_FALLBACK = 4
};

enum {
  MOTORIC_FAULT_NONE = 0,
  MOTORIC_FAULT_INVALID_READING = 1,
  MOTORIC_FAULT_STALE_READING = 2,
  MOTORIC_FAULT_INVALID_TIME = 3,
  MOTORIC_FAULT_MISSED_DEADLINE = 4,
  MOTORIC_FAULT_POSITION = 5,
  MOTORIC_FAULT_VELOCITY = 6,
  MOTORIC_FAULT_TILT = 7,
  MOTORIC_FAULT_UNFAMILIAR = 8,
  MOTORIC_FAULT_POLICY = 9
};

enum { MOTORIC_NEED_READING = 0, MOTORIC_NEED_SENSOR = 1, MOTORIC_NEED_IMAGE = 2 };

/* torque = kp * (position - q) - kd * dq + effort */
typedef struct motoric_joint_target {
  double position;
  double kp;
  double kd;
  double effort;
} motoric_joint_target;

typedef struct motoric_control_status {
  int32_t mode;
  int32_t fault;
  const char* culprit;
  const char* const* unfamiliar;
  size_t unfamiliar_count;
  uint64_t missed_steps;
  uint64_t policy;
  uint64_t dropped;
  bool acted;
  bool is_holding;
  bool is_position_limited;
  bool is_rate_limited;
} motoric_control_status;

motoric_controller* motoric_controller_open(const char* policy, const motoric_options* options);
void motoric_controller_destroy(motoric_controller* controller);
bool motoric_controller_close_log(motoric_controller* controller);
/* For another thread than the one that steps. NULL options are those of the first policy.
 * Gives the number that a status's `policy` will have. */
uint64_t motoric_controller_swap(motoric_controller* controller, const char* policy,
                                 const motoric_options* options);

double* motoric_controller_reading(motoric_controller* controller, const char* name, size_t* size);
double* motoric_controller_sensor(motoric_controller* controller, const char* name, size_t* size);
float* motoric_controller_image(motoric_controller* controller, const char* name, size_t* size);

/* Stepping. Any `size` or `kind` may be NULL. */
double motoric_controller_period(const motoric_controller* controller);
/* The names of the joints, and of what must be written; NULL past the last. */
const char* motoric_controller_joint(const motoric_controller* controller, size_t index);
const char* motoric_controller_need(const motoric_controller* controller, size_t index, int* kind,
                                    size_t* size);
/* Pairs of x and y; `size` counts the pairs. */
const double* motoric_controller_ground_points(const motoric_controller* controller, size_t* size);
double* motoric_controller_command(motoric_controller* controller, size_t* size);
int motoric_controller_set_prompt(motoric_controller* controller, const char* prompt);
/* The status and the targets stay in place, and change at each step. */
const motoric_control_status* motoric_controller_step(motoric_controller* controller, double now,
                                                      double measured);
const motoric_joint_target* motoric_controller_targets(const motoric_controller* controller,
                                                       size_t* size);
bool motoric_controller_is_due(const motoric_controller* controller, double time);
void motoric_controller_warm(motoric_controller* controller);
/* For any thread, or a signal handler. */
void motoric_controller_stand(motoric_controller* controller);
void motoric_controller_start(motoric_controller* controller);
void motoric_controller_stop(motoric_controller* controller);
void motoric_controller_clear(motoric_controller* controller);
const char* motoric_describe_mode(int mode);
const char* motoric_describe_fault(int fault);

/* A loop for the calling thread. Times are in seconds, on CLOCK_MONOTONIC. */

motoric_loop* motoric_loop_create(double period, const motoric_options* options);
void motoric_loop_destroy(motoric_loop* loop);
double motoric_now(void);
/* Each sleeps until the next deadline, and gives the time. The last two warm the caches first. */
double motoric_loop_wait(motoric_loop* loop);
double motoric_loop_wait_for_runner(motoric_loop* loop, motoric_runner* runner);
double motoric_loop_wait_for_controller(motoric_loop* loop, motoric_controller* controller);
uint64_t motoric_loop_missed(const motoric_loop* loop);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(readability-identifier-naming) */

#endif
