#include <nlohmann/json.hpp>

#include <cstdio>

#include "cli/command.h"
#include "serve/net/server.h"
#include "wire/api_key.h"

namespace motoric::cli {
namespace {

struct ServeArguments : ModelArguments {
  std::string entry;
  std::vector<std::string> key_files;  ///< so that an empty name differs from none
  std::vector<std::string> origins;
  serve::ServiceOptions service;
  serve::ServerOptions server;
};

void run_server(ServeArguments& arguments) {
  const std::vector<std::string>& files = arguments.key_files;
  if (files.size() > 1 || (files.size() == 1 && files[0].empty()))
    fail("--api-key-file must name one file; check that a variable for it is set");
  arguments.server.admission = {wire::read_api_key(files.empty() ? "" : files[0]),
                                arguments.origins};
  arguments.service.policy = arguments.policy_options(arguments.entry);
  arguments.service.threads = arguments.threads;
  serve::Server server(arguments.server);
  if (!server.is_loopback() && !arguments.server.admission.has_key()) {
    fmt::print(stderr,
               "warning: anyone who reaches {} can use this policy, since it has no API key; give "
               "one with --api-key-file or {}\n",
               server.url(), wire::api_key_variable);
  }
  const std::unique_ptr<serve::Service> service = open_service(arguments.path, arguments.service);
  server.stop_on_signals();
  server.run(*service, [&] {
    if (arguments.json) {
      print_json({{"url", server.url()}, {"port", server.port()}});
    } else {
      fmt::print("serving at {}\n", server.url());
    }
    std::fflush(stdout);
  });
}

}  // namespace

Command serve_command() {
  const auto arguments = std::make_shared<ServeArguments>();
  serve::ServerOptions& server = arguments->server;
  serve::Limits& limits = server.limits;
  return {
      "serve", "Answer openpi's clients over a WebSocket, with any policy",
      "SIGTERM or Ctrl-C stops it, once the calls in flight have ended.\n\n"
      "Example:\n"
      "  motoric serve examples/cartpole/policy --port 8000",
      arguments->options_with({
          entry_option(arguments->entry),
          {"--host", "ADDRESS", "Where to listen; 0.0.0.0 is every interface", &server.host},
          {"--port", "N", "0 takes any that is free", Count{&server.port, 0, 65535}},
          {"--api-key-file", "FILE", "Holds the key that clients must send; or set MOTORIC_API_KEY",
           &arguments->key_files},
          {"--allow-origin", "URL", "Let pages from there connect. May be repeated",
           &arguments->origins},
          {"--sample", "", "Sample actions, in place of their mean", &arguments->service.sample},
          {"--seed", "S", "Of the noise", Count{&server.seed, 0, UINT64_MAX}},
          {"--max-batch", "N", "Requests that are answered together",
           Count{&arguments->service.max_batch, 1, 4096}},
          {"--max-connections", "N", "Open at once", Count{&limits.connections, 1, 100'000}},
          {"--max-queue", "N", "Requests that wait", Count{&limits.queue, 1, 100'000}},
          {"--max-message", "MIB", "One request", Count{&limits.message_mebibytes, 1, 1024}},
          {"--idle-timeout", "S", "With nothing from a client, not even a ping",
           Amount{&limits.idle_seconds, 0.1, 1e9}},
          {"--transfer-timeout", "S", "For one message, in either direction",
           Amount{&limits.transfer_seconds, 0.1, 1e9}},
      }),
      [arguments] { run_server(*arguments); }};
}

}  // namespace motoric::cli
