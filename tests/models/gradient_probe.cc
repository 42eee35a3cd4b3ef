// gradient_probe CHECKPOINT ENTRY IN.npz OUT.npz [SETTING=VALUE]...
//
// Gives tests/python/test_gradients.py the gradient of an entry. IN holds each input as
// "input/NAME" and each output's cotangent as "output/NAME". OUT gets the cotangents of the inputs
// under the same names, and those of the weights as "weight/PATH".

#include <algorithm>
#include <cstdio>
#include <span>

#include "checkpoint/npz.h"
#include "graph/cpu/executor.h"
#include "graph/gradient.h"
#include "graph/ops.h"
#include "graph/primitives/source.h"
#include "graph/substitute.h"
#include "models/model.h"

namespace motoric {
namespace {

using namespace graph;
using Arrays = std::map<std::string, Array>;

class Probe {
 public:
  Probe(const models::Entry& entry, const NpzReader& given) {
    const Function& function = entry.function;
    for (std::size_t i = 0; i < entry.inputs.size(); ++i) {
      const std::string name = "input/" + entry.inputs[i].name;
      bind(function.parameters[i], given.read(name));
      if (entry.inputs[i].type != Port::Type::uint8) want(name, function.parameters[i]);
    }
    Substitution as_parameters;
    for (const auto& [label, weight] : find_weights(function.results)) {
      const Value changing = as_parameters.values[weight] = parameter(weight.shape());
      bind(changing, weight.node->as<Constant>()->load());
      want("weight/" + label, changing);
    }
    Values seeds;
    for (std::size_t i = 0; i < entry.outputs.size(); ++i) {
      seeds.push_back(parameter(function.results[i].shape()));
      bind(seeds.back(), given.read("output/" + entry.outputs[i].name));
    }
    backward_.results = pull_back(as_parameters(function.results), seeds, sources_);
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      if (!backward_.results[i]) backward_.results[i] = zeros(sources_[i].shape());
    }
  }

  Arrays run() const {
    const cpu::Executable executable = cpu::compile(backward_);
    cpu::Executor executor(executable, sizes_, 2);
    for (std::size_t i = 0; i < arguments_.size(); ++i)
      std::ranges::copy(arguments_[i].floats(), executor.argument(i));
    executor.run(sizes_);
    Arrays cotangents;
    for (std::size_t i = 0; i < names_.size(); ++i) {
      const Shape shape = to_shape(sources_[i].shape(), sizes_);
      cotangents[names_[i]] = Array::from_floats(shape, {executor.result(i), element_count(shape)});
    }
    return cotangents;
  }

 private:
  void bind(const Value& x, Array argument) {
    const Dims& shape = x.shape();
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const std::optional<std::size_t> named = shape[axis].as_axis();
      if (named && sizes_[*named] == 0) sizes_[*named] = argument.shape().at(axis);
    }
    if (to_shape(shape, sizes_) != argument.shape())
      fail("{} does not fit {}", format_shape(argument.shape()), format_dims(shape));
    backward_.parameters.push_back(x);
    arguments_.push_back(to_float32(std::move(argument)));
  }

  void want(std::string name, const Value& source) {
    names_.push_back(std::move(name));
    sources_.push_back(source);
  }

  Function backward_;
  std::vector<Array> arguments_;
  Sizes sizes_{};
  Values sources_;
  std::vector<std::string> names_;  ///< of the sources
};

void probe(std::span<char*> words) {
  if (words.size() < 4) fail("usage: CHECKPOINT ENTRY IN.npz OUT.npz [SETTING=VALUE]...");
  Overrides overrides;
  for (const std::string word : words.subspan(4))
    overrides[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  const NpzReader reader(words[2]);
  Arrays given;
  for (const std::string& name : reader.names()) given[name] = reader.read(name);
  const auto find_input = [&](const std::string& name) {
    const auto found = given.find("input/" + name);
    return found == given.end() ? nullptr : &found->second;
  };

  const Checkpoint checkpoint = models::open_checkpoint(words[0], [](const auto&) {});
  const auto model = models::describe(checkpoint, overrides, {words[1], words[2], find_input});
  if (!model) fail("{}", models::explain_unknown(checkpoint));
  OutputFile file(words[3]);
  write_npz(file, Probe(model->entry(words[1]), reader).run());
}

}  // namespace
}  // namespace motoric

int main(int count, char** words) try {
  motoric::probe({words + 1, words + count});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "gradient_probe: %s\n", error.what());
  return 1;
}
