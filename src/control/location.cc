#include "control/location.h"

#include "core/text.h"
#include "models/model.h"

namespace motoric {

Location::Location(std::string path_or_url, const Notes& notes) : name(std::move(path_or_url)) {
  const std::size_t scheme_end = name.find("://");
  if (scheme_end == std::string::npos || name.find('/') < scheme_end)
    checkpoint = models::open_checkpoint(name, or_printed(notes));
}

bool Location::takes_observation(std::string_view entry) const {
  if (!checkpoint || !entry.empty()) return false;
  const std::optional<models::Model> model = models::recognise(*checkpoint);
  return model && model->family == "pi05";
}

const Checkpoint& Location::local() const {
  if (!checkpoint)
    fail("{}: is a server's address, and this needs a checkpoint; give its path", printable(name));
  return *checkpoint;
}

}  // namespace motoric
