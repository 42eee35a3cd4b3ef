#pragma once

#include <map>
#include <string>
#include <string_view>

/// The JSON files beside _METADATA. In each function, `source` names the text in errors.
namespace motoric::orbax {

using TextByName = std::map<std::string, std::string>;

/// From _strings.json: each string under its JSON Pointer, less the first "/". That is its leaf's
/// name.
TextByName decode_strings(std::string_view text, std::string_view source);

/// From array_metadatas/process_N: the implementation of each array that is a typed random key.
TextByName decode_prng_impls(std::string_view text, std::string_view source);

}  // namespace motoric::orbax
