#pragma once

#include "optim/cluster.h"

namespace motoric::train {

/// The cluster that mpirun or srun has started this process in, or else the cluster of one. MPI is
/// loaded only in the first case. The cluster lasts until the process ends.
optim::Cluster& join_cluster();

/// The cores that this process has to itself.
std::size_t count_own_cores(const optim::Cluster& cluster);

}  // namespace motoric::train

/// What the module libmotoric_mpi.so exports. It gives null if it is of another release.
extern "C" [[gnu::visibility("default")]] motoric::optim::Cluster* motoric_join_mpi(
    const char* release);
