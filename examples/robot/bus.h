/* What passes between the program and its "hardware", over a Unix socket. A real robot's SDK has
 * its own such messages. Joints are in the hardware's order, which is not the policy's. */
#pragma once

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { joint_count = 12 };
static const double bus_period = 0.002;

static const char* const joint_names[joint_count] = {"FR_roll",  "FL_roll",  "RR_roll",  "RL_roll",
                                                     "FR_pitch", "FL_pitch", "RR_pitch", "RL_pitch",
                                                     "FR_knee",  "FL_knee",  "RR_knee",  "RL_knee"};

struct State {
  double time; /* on CLOCK_MONOTONIC */
  double position[joint_count];
  double velocity[joint_count];
  double orientation[4]; /* w, x, y, z */
  double angular_velocity[3];
  double linear_velocity[3]; /* in the base's frame, as a state estimator would give it */
};

struct Command {
  struct {
    double position, kp, kd, torque;
  } motors[joint_count];
};

static inline struct sockaddr_un bus_address(const char* path) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
  return address;
}
