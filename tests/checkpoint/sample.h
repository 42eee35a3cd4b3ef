#pragma once

#include "checkpoint/writer.h"
#include "fixtures.h"

/// Trees for the writer's tests, and a way to compare what is read back.
namespace motoric::test {

/// "a/#0/b" is the key a, the index 0 and the key b.
Path path_of(std::string_view text);

/// Has every kind of leaf, out of order. `salt` changes its values.
OutputTree sample_tree(float salt = 0);
/// A step with the items `ema` and `state`, and the JSON item `config`.
Contents sample_step(float salt = 0);

/// All that a tree holds, as a line for each leaf.
std::vector<std::string> describe_all(const Checkpoint& checkpoint);
std::vector<std::string> describe_all(const fs::path& path);

}  // namespace motoric::test
