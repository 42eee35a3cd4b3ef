#include "serve/metrics.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace motoric::serve {
namespace {

std::uint64_t resident_bytes() {
  std::uint64_t all = 0;
  std::uint64_t resident = 0;
  std::ifstream("/proc/self/statm") >> all >> resident;
  return resident * static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
}

}  // namespace

void Metrics::add_duration(double seconds) {
  ++durations.at(std::ranges::lower_bound(bounds, seconds) - bounds.begin());
  total_seconds += seconds;
}

std::string Metrics::text() const {
  std::string page;
  std::string_view name;
  const auto begin = [&](std::string_view metric, std::string_view type, std::string_view help) {
    name = metric;
    page += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
  };
  const auto sample = [&](auto value, std::string_view suffix = "") {
    page += fmt::format("{}{} {}\n", name, suffix, value);
  };

  begin("motoric_connections", "gauge", "Open WebSocket connections.");
  sample(connections);
  begin("motoric_queued_requests", "gauge", "Requests that wait or are being answered.");
  sample(queued);
  begin("motoric_buffered_bytes", "gauge", "Bytes of the requests that are in memory.");
  sample(buffered_bytes);
  begin("motoric_requests_total", "counter", "Requests that reached the policy's queue.");
  sample(answered, R"({outcome="ok"})");
  sample(failed, R"({outcome="error"})");
  begin("motoric_batches_total", "counter", "Groups of requests that were answered together.");
  sample(batches);
  begin("motoric_refusals_total", "counter", "Connections that were ended for a limit or a rule.");
  for (const auto& [reason, count] : refusals)
    sample(count, fmt::format(R"({{reason="{}"}})", reason));

  begin("motoric_request_seconds", "histogram", "From a request's last byte to its reply.");
  std::uint64_t count = 0;
  for (std::size_t i = 0; i < durations.size(); ++i) {
    const std::string bound = i < bounds.size() ? fmt::format("{}", bounds.at(i)) : "+Inf";
    sample(count += durations.at(i), fmt::format(R"(_bucket{{le="{}"}})", bound));
  }
  sample(total_seconds, "_sum");
  sample(count, "_count");
  begin("process_resident_memory_bytes", "gauge", "Resident memory.");
  sample(resident_bytes());
  return page;
}

}  // namespace motoric::serve
