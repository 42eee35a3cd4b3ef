#include "sim/myo/report.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/text.h"

namespace motoric::sim::myo {
namespace {

struct Metric {
  std::string_view key;
  std::string_view heading;
  std::string_view unit;
  int decimals;
  double value;
};

std::vector<Metric> metrics_of(const Tally& tally, double control_period) {
  const auto ratio = [](auto sum, std::size_t count) {
    return static_cast<double>(sum) / static_cast<double>(count);
  };
  std::vector<Metric> metrics{
      {"mean_return", "return", "", 1, ratio(tally.reward, tally.episodes)},
      {"mean_time_before_fall", "time", "s", 2,
       ratio(tally.steps, tally.episodes) * control_period},
      {"early_termination_rate", "early", "ends", 2, ratio(tally.early_ends, tally.episodes)},
      {"frame_coverage", "frames", "seen", 2, ratio(tally.frames_reached, tally.frames)}};
  constexpr std::array<std::array<std::string_view, 2>, TrackingErrors::names.size()> headings{
      {{"joint", "rad"},
       {"joint", "rad/s"},
       {"root", "m"},
       {"yaw", "rad"},
       {"site", "rel. m"},
       {"site", "abs. m"}}};
  for (std::size_t i = 0; i < headings.size(); ++i) {
    metrics.push_back({TrackingErrors::names[i], headings[i][0], headings[i][1], 3,
                       ratio(tally.errors.values[i], tally.steps)});
  }
  return metrics;
}

nlohmann::ordered_json tally_json(const Tally& tally, double control_period) {
  nlohmann::ordered_json report;
  for (const Metric& metric : metrics_of(tally, control_period)) report[metric.key] = metric.value;
  report["mean_episode_length"] =
      static_cast<double>(tally.steps) / static_cast<double>(tally.episodes);
  report["episodes"] = tally.episodes;
  report["steps"] = tally.steps;
  report["falls"] = tally.falls;
  report["divergences"] = tally.divergences;
  return report;
}

std::string format_table(const Evaluation& evaluation) {
  std::vector<Evaluation::OfClip> rows = evaluation.clips;
  if (rows.size() > 1) rows.push_back({"all", evaluation.overall()});
  std::size_t width = 4;
  for (auto& row : rows) width = std::max(width, (row.name = printable(row.name)).size());

  std::string headings = fmt::format("{:<{}}", "clip", width);
  std::string units(width, ' ');
  for (const Metric& metric : metrics_of(rows.front().tally, 0)) {
    headings += fmt::format(" {:>7}", metric.heading);
    units += fmt::format(" {:>7}", metric.unit);
  }
  std::string text = headings + '\n' + units + '\n';
  for (const auto& [name, tally] : rows) {
    text += fmt::format("{:<{}}", name, width);
    for (const Metric& metric : metrics_of(tally, evaluation.control_period))
      text += fmt::format(" {:>7.{}f}", metric.value, metric.decimals);
    text += '\n';
  }
  return text;
}

}  // namespace

std::string report_text(const Request& request, const Evaluation& evaluation) {
  std::string text = format_table(evaluation) + '\n';
  const auto add = [&](std::string_view label, std::string_view value) {
    text += fmt::format("{:<9}{}\n", label, value);
  };
  const Tally all = evaluation.overall();
  add("body", fmt::format("musclemimic-models {}{}", printable(evaluation.body_version),
                          evaluation.has_other_knee_signs ? ", with the knee signs of 1.0.6" : ""));
  add("falls", fmt::format("{} of {}", format_count(all.falls), format_count(all.episodes)));
  if (all.divergences > 0) add("diverged", format_count(all.divergences));
  if (!request.record.empty()) add("record", printable(request.record));
  if (!request.video.empty()) add("film", printable(request.video));
  return text;
}

nlohmann::ordered_json report_json(const Request& request, const Evaluation& evaluation) {
  nlohmann::ordered_json report = tally_json(evaluation.overall(), evaluation.control_period);
  report["returns"] = evaluation.returns;
  for (const auto& [name, tally] : evaluation.clips) {
    nlohmann::ordered_json clip{{"name", name}};
    clip.update(tally_json(tally, evaluation.control_period));
    report["clips"].push_back(std::move(clip));
  }
  report["body_version"] = evaluation.body_version;
  report["other_knee_signs"] = evaluation.has_other_knee_signs;
  if (!request.record.empty()) report["record"] = request.record;
  if (!request.video.empty()) report["video"] = request.video;
  return report;
}

}  // namespace motoric::sim::myo
