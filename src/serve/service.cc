#include "serve/service.h"

#include "models/model.h"

namespace motoric::serve {

std::unique_ptr<Service> open_service(const std::filesystem::path& path,
                                      const ServiceOptions& options) {
  const std::optional<models::Model> model =
      models::recognise(models::open_checkpoint(path, [](std::string_view) {}));
  if (model && model->family == "pi05" && options.policy.entry.empty())
    return make_openpi_service(path, options);
  return make_entry_service(Policy::open(path, options.policy), options);
}

}  // namespace motoric::serve
