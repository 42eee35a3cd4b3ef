#pragma once

#include "graph/graph.h"
#include "graph/layout.h"

namespace motoric::graph {

/// The elements that `layout` picks from the buffer of `source`, as an array of their own.
Array gather(const Array& source, const Layout& layout, const Sizes& sizes);

/// Another way to look at the elements of one input. Its rule for layouts is also its shape rule
/// and its reference.
struct View : Primitive {
  /// Nothing if the input must first be made dense.
  virtual std::optional<Layout> view(const Layout& input) const = 0;

  std::vector<Dims> infer(const Values& inputs) const final;
  void reference(const Call& call) const final;
};

struct Reshape final : View {
  explicit Reshape(Dims its_shape) : shape(std::move(its_shape)) {}
  std::string name() const override { return "reshape to " + format_dims(shape); }
  std::optional<Layout> view(const Layout& input) const override;
  Values gradient(const Backward& backward) const override;
  std::shared_ptr<const Primitive> resized(const Resizing& sizes) const override;

  Dims shape;
};

struct Broadcast final : View {
  explicit Broadcast(Dims its_shape) : shape(std::move(its_shape)) {}
  std::string name() const override { return "broadcast to " + format_dims(shape); }
  std::optional<Layout> view(const Layout& input) const override;
  Values gradient(const Backward& backward) const override;
  std::shared_ptr<const Primitive> resized(const Resizing& sizes) const override;

  Dims shape;
};

/// Axis i of the output is axis order[i] of the input.
struct Transpose final : View {
  explicit Transpose(std::vector<std::size_t> its_order) : order(std::move(its_order)) {}
  std::string name() const override { return "transpose to " + format_shape(order); }
  std::optional<Layout> view(const Layout& input) const override;
  Values gradient(const Backward& backward) const override;

  std::vector<std::size_t> order;
};

struct Slice final : View {
  Slice(std::size_t its_axis, std::size_t its_begin, std::size_t its_end)
      : axis(its_axis), begin(its_begin), end(its_end) {}
  std::string name() const override;
  std::optional<Layout> view(const Layout& input) const override;
  Values gradient(const Backward& backward) const override;

  std::size_t axis;
  std::size_t begin;
  std::size_t end;
};

struct StopGradient final : View {
  std::string name() const override { return "stop_gradient"; }
  std::optional<Layout> view(const Layout& input) const override { return input; }
  Values gradient(const Backward&) const override { return {}; }
};

struct Concatenate final : Primitive {
  explicit Concatenate(std::size_t its_axis) : axis(its_axis) {}
  std::string name() const override { return "concatenate"; }
  std::vector<Dims> infer(const Values& inputs) const override;
  void reference(const Call& call) const override;
  Values gradient(const Backward& backward) const override;

  std::size_t axis;
};

}  // namespace motoric::graph
