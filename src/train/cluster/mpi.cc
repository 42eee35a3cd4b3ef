// The cluster over MPI. It is a module of its own, so that the command runs where MPI is absent. An
// error in any call ends the whole job, which is MPI's default.

#include <mpi.h>

#include <algorithm>
#include <numeric>

#include "train/cluster/join.h"

namespace motoric::train {
namespace {

/// MPI counts in ints.
template <class T, class Send>
void in_pieces(std::span<T> values, const Send& send) {
  constexpr std::size_t most = 1 << 28;
  for (std::size_t first = 0; first < values.size(); first += most) {
    send(&values[first], static_cast<int>(std::min(most, values.size() - first)));
  }
}

struct Layout {
  explicit Layout(const optim::Cluster::Counts& given)
      : counts(given.begin(), given.end()), offsets(given.size()) {
    std::exclusive_scan(counts.begin(), counts.end(), offsets.begin(), 0);
  }

  std::vector<int> counts;
  std::vector<int> offsets;
};

class MpiCluster final : public optim::Cluster {
 public:
  MpiCluster() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm machine{};
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &neighbours_);
    MPI_Comm_free(&machine);
  }
  MpiCluster(const MpiCluster&) = delete;
  MpiCluster& operator=(const MpiCluster&) = delete;

  ~MpiCluster() override {
    if (!has_left_) MPI_Abort(MPI_COMM_WORLD, 1);
  }

  std::size_t size() const override { return size_; }
  std::size_t rank() const override { return rank_; }
  std::size_t neighbours() const override { return neighbours_; }

  void sum(std::span<float> values) override { sum_as(MPI_FLOAT, values); }
  void sum(std::span<double> values) override { sum_as(MPI_DOUBLE, values); }

  void broadcast(std::span<std::byte> bytes, std::size_t from) override {
    in_pieces(bytes, [&](std::byte* piece, int count) {
      MPI_Bcast(piece, count, MPI_BYTE, static_cast<int>(from), MPI_COMM_WORLD);
    });
  }

  void exchange(std::size_t row_bytes, std::span<const std::byte> sent, const Counts& sent_counts,
                std::span<std::byte> received, const Counts& received_counts) override {
    MPI_Datatype row{};
    MPI_Type_contiguous(static_cast<int>(row_bytes), MPI_BYTE, &row);
    MPI_Type_commit(&row);
    const Layout out(sent_counts);
    const Layout in(received_counts);
    MPI_Alltoallv(sent.data(), out.counts.data(), out.offsets.data(), row, received.data(),
                  in.counts.data(), in.offsets.data(), row, MPI_COMM_WORLD);
    MPI_Type_free(&row);
  }

  void leave() override {
    has_left_ = true;
    MPI_Finalize();
  }

 private:
  template <class T>
  static void sum_as(MPI_Datatype type, std::span<T> values) {
    in_pieces(values, [&](T* piece, int count) {
      MPI_Allreduce(MPI_IN_PLACE, piece, count, type, MPI_SUM, MPI_COMM_WORLD);
    });
  }

  int size_ = 1;
  int rank_ = 0;
  int neighbours_ = 1;
  bool has_left_ = false;
};

}  // namespace
}  // namespace motoric::train

motoric::optim::Cluster* motoric_join_mpi(const char* release) {
  return std::string_view(release) == MOTORIC_VERSION ? new motoric::train::MpiCluster() : nullptr;
}
