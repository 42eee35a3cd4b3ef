// Steps the muscle environment through given actions, for Python to judge:
//
//     myo_probe JOBS.json
//
// Each job has `config` (a file, as a checkpoint saves it), `purpose`, `clip`, `frame`, `actions`
// (an .npz with `action`) and `out`. Jobs that follow each other on the same file share a world.

#include <nlohmann/json.hpp>

#include <cstring>

#include "checkpoint/npz.h"
#include "core/error.h"
#include "sim/myo/task.h"

namespace {

using namespace motoric;
using namespace motoric::sim::myo;

class Columns {
 public:
  template <class Range>
  void add(const std::string& name, const Range& row) {
    auto& [rows, values] = columns_[name];
    ++rows;
    values.insert(values.end(), row.begin(), row.end());
  }
  void add_number(const std::string& name, double value) { add(name, std::array{value}); }

  void write(const std::string& path) const {
    std::map<std::string, Array> arrays;
    for (const auto& [name, column] : columns_) {
      const auto& [rows, values] = column;
      Array array(DType::float64,
                  values.size() == rows ? Shape{rows} : Shape{rows, values.size() / rows});
      std::memcpy(array.bytes().data(), values.data(), array.bytes().size());
      arrays.emplace(name, std::move(array));
    }
    OutputFile file(path);
    write_npz(file, arrays);
  }

 private:
  std::map<std::string, std::pair<std::size_t, std::vector<double>>> columns_;
};

void add_state(const MimicTask& task, Columns& out) {
  const mjModel& model = task.scene().model();
  const mjData& data = task.scene().data();
  out.add("obs", task.observation());
  out.add("qpos", std::span(data.qpos, model.nq));
  out.add("qvel", std::span(data.qvel, model.nv));
  out.add("act", std::span(data.act, model.na));
  out.add_number("frame", static_cast<double>(task.frame()));
}

void add_results(const MimicTask& task, const robot::Score& score, Columns& out) {
  const Reward& r = task.reward();
  for (const auto& [name, value] : std::map<std::string, double>{{"reward", score.reward},
                                                                 {"absorbing", score.fallen},
                                                                 {"finished", score.finished},
                                                                 {"reward_qpos", r.qpos},
                                                                 {"reward_qvel", r.qvel},
                                                                 {"reward_root_pos", r.root_pos},
                                                                 {"reward_root_vel", r.root_vel},
                                                                 {"reward_rpos", r.rpos},
                                                                 {"reward_rquat", r.rquat},
                                                                 {"reward_rvel_rot", r.rvel_rot},
                                                                 {"reward_rvel_lin", r.rvel_lin},
                                                                 {"penalty_total", r.penalty}})
    out.add_number(name, value);
  const TrackingErrors errors = task.errors();
  for (std::size_t i = 0; i < errors.values.size(); ++i)
    out.add_number(TrackingErrors::names[i], errors.values[i]);
}

void run(const Json& job, const std::shared_ptr<const World>& world) {
  MimicTask task(world, job.at("purpose") == "training" ? Purpose::training : Purpose::evaluation);
  Columns out;
  const Clip& clip = world->clips[job.at("clip")];
  for (std::size_t frame = 0; frame < clip.length(); ++frame) {
    out.add("clip_qpos", clip.qpos[frame]);
    out.add("clip_qvel", clip.qvel[frame]);
  }
  task.start_at(job.at("clip"), job.at("frame"));
  add_state(task, out);
  const Array actions = NpzReader(job.at("actions").get<std::string>()).read("action");
  for (std::size_t at = 0; at < actions.size(); at += task.action_size()) {
    add_results(task, task.step(actions.floats().subspan(at, task.action_size())), out);
    add_state(task, out);
  }
  out.write(job.at("out"));
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 2) fail("usage: myo_probe JOBS.json");
  std::shared_ptr<const World> world;
  std::string config;
  for (const Json& job : read_json_file(arguments[1])) {
    if (job.at("config") != config) {
      config = job.at("config");
      robot::LayeredKeys keys(config);
      keys.fall_back_on(config);
      KeyReader reader(keys);
      world = std::make_shared<const World>(Config(reader), "");
    }
    run(job, world);
  }
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
