// Steps that pick elements, or number them.

#include <algorithm>
#include <limits>
#include <numeric>

#include "graph/cpu/lower.h"
#include "graph/cpu/share.h"
#include "graph/primitives/select.h"
#include "graph/primitives/source.h"
#include "graph/primitives/window.h"
#include "kernels/top_k.h"

namespace motoric::graph::cpu {
namespace {

/// A constant, dense, in bfloat16.
Operand narrow_table(const Value& x, Lowering& lowering) {
  const std::size_t count = product(x.shape()).fixed();
  const auto pack = [count](const float* from, float* to) {
    convert_all<narrow_again>(from, count, reinterpret_cast<BFloat16*>(to));
  };
  return {lowering.packed(x, {"narrow", kernels::divide_up(count, 2), pack})};
}

}  // namespace

void lower_iota(const NodePointer& node, Lowering& lowering) {
  const auto run = [count = node->shapes[0][0],
                    out = lowering.output({node})](const Context& context) {
    std::iota(context.buffer(out), context.buffer(out) + count(context.sizes), 0.0F);
  };
  lowering.emit({node->primitive->name(), run});
}

void lower_take(const NodePointer& node, Lowering& lowering) {
  const Dims& shape = node->inputs[0].shape();
  const auto axis = shape.begin() + node->as<Take>()->axis;
  const Dim outer = product({shape.begin(), axis});
  const Dim inner = product({axis + 1, shape.end()});
  const std::size_t length = axis->fixed();
  const bool is_narrow = stays_narrow(node->inputs[0]);
  const Operand x =
      is_narrow ? narrow_table(node->inputs[0], lowering) : lowering.dense(node->inputs[0]);
  const Operand indices = lowering.dense(node->inputs[1]);
  const std::size_t out = lowering.output({node});

  const Dim count = node->inputs[1].dim(-1);
  const Dim list_stride = node->inputs[1].shape().size() == 1 ? 0 : count;

  const auto run = [=, &isa = lowering.store().isa()](const Context& context) {
    const float* const rows = context.data(x);
    const std::size_t size = inner(context.sizes);
    float* next = context.buffer(out);
    for (std::size_t block = 0; block < outer(context.sizes); ++block) {
      const float* const list = context.data(indices) + block * list_stride(context.sizes);
      for (const float index : std::span(list, count(context.sizes))) {
        const bool is_there = is_index(index, length);
        const std::size_t row = block * length + (is_there ? static_cast<std::size_t>(index) : 0);
        if (!is_there) {
          std::fill_n(next, size, std::numeric_limits<float>::quiet_NaN());
        } else if (is_narrow) {
          isa.widen(reinterpret_cast<const BFloat16*>(rows) + row * size, size, next);
        } else {
          std::copy_n(rows + row * size, size, next);
        }
        next += size;
      }
    }
  };
  lowering.emit({node->primitive->name(), run});
}

void lower_take_gradient(const NodePointer& node, Lowering& lowering) {
  const Dims& shape = node->shapes[0];
  const auto axis = shape.begin() + node->as<TakeGradient>()->axis;
  const Dim outer = product({shape.begin(), axis});
  const Dim inner = product({axis + 1, shape.end()});
  const std::size_t length = axis->fixed();
  const Dim count = node->inputs[1].dim(0);
  const Operand dy = lowering.dense(node->inputs[0]);
  const Operand indices = lowering.dense(node->inputs[1]);
  const std::size_t out = lowering.output({node});

  const auto run = [=, &isa = lowering.store().isa()](const Context& context) {
    const std::span picked(context.data(indices), count(context.sizes));
    const std::size_t size = inner(context.sizes);
    const std::size_t block_size = picked.size() * size;
    share_items(context, outer(context.sizes), block_size, [&](kernels::Range blocks, std::size_t) {
      const float* next = context.data(dy) + blocks.begin * block_size;
      for (std::size_t block = blocks.begin; block < blocks.end(); ++block) {
        float* const dx = context.buffer(out) + block * length * size;
        std::fill_n(dx, length * size, 0.0F);
        for (const float index : picked) {
          float* const row = dx + std::min(static_cast<std::size_t>(index), length - 1) * size;
          if (size == 1) {
            *row += *next;
          } else {
            isa.blend(1, row, 1, next, row, size);
          }
          next += size;
        }
      }
    });
  };
  lowering.emit({node->primitive->name(), run});
}

void lower_top_k(const NodePointer& node, Lowering& lowering) {
  const RowsOperand x = lowering.rows(node->inputs[0]);
  const std::size_t length = node->inputs[0].dim(-1).fixed();
  const std::size_t count = node->as<TopK>()->count;
  const std::size_t out = lowering.output({node});

  const auto run = [=](const Context& context) {
    for (std::size_t row = 0; row < x.count(context.sizes); ++row) {
      kernels::top_k({context.rows(x).from(row).data, length},
                     {context.buffer(out) + row * count, count});
    }
  };
  lowering.emit({node->primitive->name(), run});
}

void lower_max_pool(const NodePointer& node, Lowering& lowering) {
  const Dims& shape = node->inputs[0].shape();
  const kernels::ImageWindow image = image_window(shape, node->as<MaxPool>()->slides);
  const Operand x = lowering.dense(node->inputs[0]);
  const std::size_t out = lowering.output({node});

  const auto run = [=, count = image_count(shape, image),
                    &isa = lowering.store().isa()](const Context& context) {
    image.max_pool(isa, context.data(x), count(context.sizes), context.buffer(out), context.team);
  };
  lowering.emit({node->primitive->name(), run});
}

void lower_max_pool_gradient(const NodePointer& node, Lowering& lowering) {
  const Dims& shape = node->shapes[0];
  const kernels::ImageWindow image = image_window(shape, node->as<MaxPoolGradient>()->slides);
  const Operand x = lowering.dense(node->inputs[0]);
  const Operand y = lowering.dense(node->inputs[1]);
  const Operand dy = lowering.dense(node->inputs[2]);
  const std::size_t out = lowering.output({node});

  const auto run = [=, count = image_count(shape, image),
                    &isa = lowering.store().isa()](const Context& context) {
    image.max_pool_gradient(isa, context.data(x), context.data(y), context.data(dy),
                            count(context.sizes), context.buffer(out), context.team);
  };
  lowering.emit({node->primitive->name(), run});
}

}  // namespace motoric::graph::cpu
