#pragma once

#include "graph/ops.h"
#include "graph/substitute.h"

namespace motoric::graph {

/// A primitive that calls a function many times. Passes are applied to the function too.
struct Loop : Primitive {
  explicit Loop(Function its_body) : body(std::move(its_body)) {}
  /// The same loop around an equivalent function.
  virtual std::shared_ptr<const Primitive> with_body(Function equivalent) const = 0;
  /// Applies it to `inputs`, with the substitution made in its body.
  Values apply_again(const Values& inputs, Substitution substitution) const;

  Function body;
};

/// Its inputs are the first carry, the sequences, and then values that all turns share; the body's
/// parameters match them, with one element for each sequence. Its outputs are the last carry, and
/// then the body's other results, stacked.
struct Scan final : Loop {
  Scan(Function its_body, std::size_t its_carries, std::size_t its_sequences,
       Direction its_direction)
      : Loop(std::move(its_body)),
        carries(its_carries),
        sequences(its_sequences),
        direction(its_direction) {}
  std::string name() const override { return "scan"; }
  std::vector<Dims> infer(const Values& inputs) const override;
  void reference(const Call& call) const override;
  std::shared_ptr<const Primitive> with_body(Function equivalent) const override;
  Values gradient(const Backward& backward) const override;

  std::size_t carries;
  std::size_t sequences;
  Direction direction;
};

/// Its inputs are the arrays of items, and then values that all items share. The body takes and
/// gives arrays whose first axis is the tile axis.
struct Map final : Loop {
  Map(Function its_body, std::size_t its_sequences, bool it_skips)
      : Loop(std::move(its_body)), sequences(its_sequences), skips(it_skips) {}
  std::string name() const override { return skips ? "map where" : "map"; }
  std::vector<Dims> infer(const Values& inputs) const override;
  void reference(const Call& call) const override;
  std::shared_ptr<const Primitive> with_body(Function equivalent) const override;
  Values gradient(const Backward& backward) const override;

  std::size_t sequences;
  /// The first array says which items are wanted, as `map_where` describes.
  bool skips;
};

}  // namespace motoric::graph
