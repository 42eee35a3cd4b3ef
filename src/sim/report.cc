#include "sim/report.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/text.h"
#include "flight/status_words.h"

namespace motoric::sim {
namespace {

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string describe_returns(const Summary& summary) {
  if (summary.returns.size() == 1) return fmt::format("{:.1f}", summary.mean_return());
  const auto [least, most] = std::ranges::minmax(summary.returns);
  return fmt::format("{:.1f} on average, from {:.1f} to {:.1f}", summary.mean_return(), least,
                     most);
}

double real_time_factor(const Summary& summary) {
  if (summary.steps == 0) return 0;
  return summary.simulated_seconds /
         (summary.punctuality ? summary.punctuality->seconds : summary.wall_seconds);
}

}  // namespace

std::string report_text(const Request& request, const Summary& summary) {
  std::string text;
  const auto add = [&](std::string_view label, std::string_view value) {
    text += fmt::format("{:<9}{}\n", label, value);
  };
  const std::size_t episodes = summary.returns.size();
  add("ran", fmt::format("{}, {}: {:.1f} s at {:.1f}× real time", count_of(episodes, "episode"),
                         count_of(summary.steps, "step"), summary.simulated_seconds,
                         real_time_factor(summary)));
  add("return", describe_returns(summary));
  add("falls", format_count(summary.falls));
  for (const auto& [cause, count] : summary.faults)
    add("fallback", fmt::format("in {}: {} ({})", count_of(count, "episode"), describe(cause.first),
                                printable(cause.second)));
  if (!summary.unfamiliar.empty())
    add("strange", "far from the training statistics: " + printable(join(summary.unfamiliar)));
  if (summary.successes) add("success", fmt::format("{} of {}", *summary.successes, episodes));
  if (!summary.misses.empty()) add("miss", fmt::format("{:.3f} m median", summary.median_miss()));
  if (summary.base_velocity) {
    const auto [forward, leftward, yaw] = *summary.base_velocity;
    add("speed", fmt::format("{:.2f} m/s forward, {:.2f} m/s leftward, {:.2f} rad/s in yaw",
                             forward, leftward, yaw));
  }
  if (const auto& error = summary.tracking_error) {
    add("tracking", fmt::format("{:.3f} m/s and {:.3f} rad/s from the command, on average",
                                error->planar, error->yaw));
  }
  if (const auto& schedule = summary.schedule) {
    add("chunks", fmt::format("{} from {}, with a delay of {}; {} too late, {} failed",
                              format_count(schedule->chunks), count_of(schedule->looks, "look"),
                              count_of(schedule->delay, "step"), format_count(schedule->expired),
                              format_count(schedule->failures)));
    add("ran dry", fmt::format("held for {}, and stopped {}",
                               count_of(schedule->holds - summary.stops, "step"),
                               count_of(summary.stops, "episode")));
  }
  if (const auto& clock = summary.punctuality) {
    add("clock",
        fmt::format("{:.2f} Hz; actions {} late at the 99th percentile, {} at most; {} missed",
                    static_cast<double>(summary.steps) / clock->seconds,
                    format_seconds(clock->lateness.quantile(0.99)),
                    format_seconds(clock->lateness.quantile(1)), count_of(clock->missed, "step")));
  }
  add("latency", fmt::format("{} median, {} at the 99th percentile, {} at most",
                             format_seconds(summary.latency.quantile(0.5)),
                             format_seconds(summary.latency.quantile(0.99)),
                             format_seconds(summary.latency.quantile(1))));
  if (!request.record.empty()) add("record", printable(request.record));
  if (!request.log.empty()) add("log", printable(request.log));
  if (!request.video.empty()) add("film", printable(request.video));
  return text;
}

nlohmann::ordered_json report_json(const Request& request, const Summary& summary) {
  const std::size_t episodes = summary.returns.size();
  const auto microseconds = [&](double fraction) {
    return summary.latency.quantile(fraction) * 1e6;
  };
  nlohmann::ordered_json report;
  report["mean_return"] = summary.mean_return();
  report["falls"] = summary.falls;
  for (const auto& [cause, count] : summary.faults) {
    report["faults"].push_back(
        {{"fault", flight::name_of(cause.first)}, {"culprit", cause.second}, {"episodes", count}});
  }
  if (!summary.unfamiliar.empty()) report["unfamiliar"] = summary.unfamiliar;
  if (summary.successes) {
    report["success_rate"] =
        static_cast<double>(*summary.successes) / static_cast<double>(episodes);
  }
  if (!summary.misses.empty()) report["median_miss"] = summary.median_miss();
  report["episodes"] = episodes;
  report["steps"] = summary.steps;
  report["returns"] = summary.returns;
  if (summary.base_velocity) report["mean_base_velocity"] = *summary.base_velocity;
  if (summary.tracking_error) {
    report["tracking_error"] = summary.tracking_error->planar;
    report["yaw_tracking_error"] = summary.tracking_error->yaw;
  }
  if (const auto& schedule = summary.schedule) {
    report["schedule"] = {
        {"chunks", schedule->chunks},   {"looks", schedule->looks},
        {"expired", schedule->expired}, {"failures", schedule->failures},
        {"delay", schedule->delay},     {"holds", schedule->holds - summary.stops},
        {"stops", summary.stops}};
  }
  if (const auto& clock = summary.punctuality) {
    report["clock"] = {{"rate_hz", static_cast<double>(summary.steps) / clock->seconds},
                       {"p99_late_us", clock->lateness.quantile(0.99) * 1e6},
                       {"max_late_us", clock->lateness.quantile(1) * 1e6},
                       {"missed", clock->missed}};
  }
  report["p50_us"] = microseconds(0.5);
  report["p99_us"] = microseconds(0.99);
  report["max_us"] = microseconds(1);
  report["real_time_factor"] = real_time_factor(summary);
  if (!request.record.empty()) report["record"] = request.record;
  if (!request.log.empty()) report["log"] = request.log;
  if (!request.video.empty()) report["video"] = request.video;
  return report;
}

}  // namespace motoric::sim
