// Matrix products and convolutions, which come down to one kernel.

#include "graph/cpu/lower.h"
#include "graph/cpu/share.h"
#include "graph/primitives/matmul.h"
#include "graph/primitives/source.h"
#include "graph/primitives/window.h"
#include "kernels/narrowing.h"
#include "kernels/outer_products.h"
#include "kernels/signal_winograd.h"
#include "kernels/strassen.h"
#include "kernels/taps.h"
#include "kernels/winograd.h"

namespace motoric::graph::cpu {
namespace {

using kernels::Format;

std::string_view format_name(Format format) {
  constexpr std::array names{"widened bfloat16", "widened float16", "bfloat16", "int8", "int7",
                             "float32"};
  return names.at(static_cast<std::size_t>(format));
}

Format choose_format(const Node& node, const kernels::Isa& isa) {
  const MatMul& product = *node.as<MatMul>();
  const bool is_dense = product.slides.empty();
  Format format =
      is_dense && stays_narrow(node.inputs[1]) ? Format::widened_bfloat16 : Format::float32;
  if (product.precision == Precision::float16 && format == Format::float32)
    format = Format::widened_float16;
  if (product.precision == Precision::bfloat16)
    format = isa.has_bfloat16_dot ? Format::bfloat16 : Format::widened_bfloat16;
  if (product.precision == Precision::int8) format = isa.has_int8_dot ? Format::int8 : Format::int7;
  // Widening pays only where memory bounds a product: not in a convolution, nor for a matrix that
  // stays in cache.
  constexpr std::size_t least_widened = 1 << 15;
  if (is_widened(format))
    return is_dense && graph::product(node.inputs[1].shape()).fixed() >= least_widened
               ? format
               : Format::float32;
  // A word cannot lie across two pixels.
  const bool suits = is_dense || node.inputs[0].dim(-1).fixed() % terms_per_word(format) == 0;
  return suits ? format : Format::float32;
}

/// What every kind of product has.
class Operands {
 public:
  /// `weights` is the buffer of the packed matrix.
  Operands(const NodePointer& node, RowsOperand x, std::size_t weights, Lowering& lowering)
      : x_(std::move(x)), columns_(node->shapes[0].back().fixed()), weights_(weights) {
    const MatMul& matmul = *node->as<MatMul>();
    if (matmul.has_bias) bias_ = lowering.dense(node->inputs[2]);
    if (matmul.has_addend) addend_ = lowering.rows(node->inputs.back());
    activation_ = matmul.activation.op;
    out_ = lowering.output({node});
  }

  kernels::Product locate(const Context& context, const kernels::Windows* windows = nullptr) const {
    return {.rows = x_.count(context.sizes),
            .x = context.rows(x_),
            .weights = context.buffer(weights_),
            .bias = bias_ ? context.data(*bias_) : nullptr,
            .addend = addend_ ? context.rows(*addend_) : kernels::ConstRows{},
            .activation = activation_,
            .out = {context.buffer(out_), columns_},
            .windows = windows,
            .scratch = context.all_scratch()};
  }

 private:
  RowsOperand x_;
  std::size_t columns_;
  std::size_t weights_;
  std::optional<Operand> bias_;
  std::optional<RowsOperand> addend_;
  std::optional<Op> activation_;
  std::size_t out_;
};

/// The layout of a matrix whose depth may be known only when it is used.
struct Panels {
  const kernels::Isa* isa;
  Dim depth;
  std::size_t columns;
  Format format;

  kernels::Packing operator()(const Sizes& sizes) const {
    return {isa, depth(sizes), columns, format};
  }
  /// Enough at any depth.
  Dim size() const {
    return depth.is_fixed() ? (*this)({}).size() : depth * kernels::Packing{isa, 1, columns}.size();
  }
};

/// A constant matrix is packed when it loads, and any other by a step of its own.
std::size_t pack(const Value& matrix, const Panels& panels, Lowering& lowering) {
  if (matrix.node->is_constant) {
    return lowering.packed(matrix, {format_name(panels.format), panels.size().fixed(),
                                    std::bind_front(&kernels::Packing::pack, panels({}))});
  }
  const std::optional<RowsOperand> turned = lowering.columns(matrix);
  const RowsOperand source = turned ? *turned : lowering.rows(matrix);
  const auto copy = turned ? &kernels::Packing::pack_columns : &kernels::Packing::pack_rows;
  const std::size_t packed = lowering.temporary({panels.size()});
  lowering.derive(matrix, packed, {"pack", [=](const Context& context) {
                                     (panels(context.sizes).*copy)(context.rows(source),
                                                                   context.buffer(packed),
                                                                   context.team);
                                   }});
  return packed;
}

bool suits_strassen(const Dim& rows, const Value& matrix) {
  return !matrix.node->is_constant && (rows * matrix.dim(0)).is_fixed() &&
         kernels::Strassen::is_worthwhile(rows.fixed(), matrix.dim(0).fixed(),
                                          matrix.dim(1).fixed());
}

void lower_strassen(const NodePointer& node, const RowsOperand& x, Lowering& lowering) {
  const Value& matrix = node->inputs[1];
  const kernels::Strassen strassen(lowering.store().isa(), x.count.fixed(), matrix.dim(0).fixed(),
                                   matrix.dim(1).fixed());
  const std::optional<RowsOperand> turned = lowering.columns(matrix);
  const RowsOperand source = turned ? *turned : lowering.rows(matrix);
  const std::size_t workspace = lowering.temporary({strassen.workspace_size()});
  const Operands operands(node, x, workspace, lowering);
  lowering.emit({"strassen " + node->primitive->name(), [=](const Context& context) {
                   strassen.multiply(operands.locate(context), context.rows(source),
                                     turned.has_value(), context.buffer(workspace), context.team);
                 }});
}

void lower_plain(const NodePointer& node, const RowsOperand& x,
                 std::optional<kernels::Windows> windows, Format format, Lowering& lowering) {
  const Value& matrix = node->inputs[1];
  if (!windows && suits_strassen(x.count, matrix)) return lower_strassen(node, x, lowering);
  const Panels panels{&lowering.store().isa(), matrix.dim(0), matrix.dim(1).fixed(), format};
  const Operands operands(node, x, pack(matrix, panels, lowering), lowering);
  const auto run = [=](const Context& context) {
    kernels::Product product = operands.locate(context, windows ? &*windows : nullptr);
    if (is_whole(format)) {
      const std::size_t stride = windows ? windows->image_stride : product.x.stride;
      product.terms = {product.x.data + stride - 2, stride};
    }
    kernels::matmul(panels(context.sizes), product, context.team);
  };
  const std::string kind = format == Format::float32 ? "" : std::string(format_name(format)) + " ";
  lowering.emit({kind + node->primitive->name(), run,
                 [=](const Sizes& maxima) { return matmul_scratch(panels(maxima)); }});
}

/// For the formats that narrow x too. Products of one x share that step.
void lower_narrowed(const NodePointer& node, Format format, Lowering& lowering) {
  const Value& x = node->inputs[0];
  const std::vector<kernels::Slide>& slides = node->as<MatMul>()->slides;
  const kernels::ImageWindow image = slides.empty() ? kernels::ImageWindow{1, 1, x.dim(-1).fixed()}
                                                    : image_window(x.shape(), slides);
  const kernels::Narrowing narrowing{&lowering.store().isa(), format, image};
  const auto narrow = [&] {
    const RowsOperand images = slides.empty()
                                   ? lowering.rows(x)
                                   : RowsOperand{lowering.dense(x), image_count(x.shape(), image),
                                                 image.height * image.width * image.channels};
    const std::size_t words = lowering.temporary({images.count, narrowing.stride()});
    lowering.emit_before({"narrow", [=](const Context& context) {
                            narrowing.run(context.rows(images), images.count(context.sizes),
                                          context.buffer(words), context.team);
                          }});
    return words;
  };
  const Dim rows = product(without_axis(node->shapes[0], -1));
  if (slides.empty())
    return lower_plain(node, {{lowering.shared(x, narrow)}, rows, narrowing.stride()}, std::nullopt,
                       format, lowering);
  kernels::Windows windows = narrowing.in_words().windows();
  windows.image_stride = narrowing.stride();
  lower_plain(node, {{narrow()}, rows, image.across.stride * narrowing.in_words().channels},
              windows, format, lowering);
}

std::size_t pack(const Value& matrix, const kernels::Winograd& winograd, Lowering& lowering) {
  if (matrix.node->is_constant) {
    return lowering.packed(
        matrix, {winograd.is_signal() ? "winograd 4"
                 : winograd.m == 2    ? "winograd 2×2"
                                      : "winograd 4×4",
                 winograd.packed_size(), std::bind_front(&kernels::Winograd::pack, winograd)});
  }
  const Operand source = lowering.dense(matrix);
  const std::size_t packed = lowering.temporary({winograd.packed_size()});
  const auto run = [=](const Context& context) {
    winograd.pack_with(context.data(source), context.buffer(packed), context.all_scratch(),
                       context.team);
  };
  lowering.derive(matrix, packed, {"pack", run, [=](const Sizes&) {
                                     return winograd.image.channels * winograd.outputs;
                                   }});
  return packed;
}

void lower_winograd(const NodePointer& node, const RowsOperand& x,
                    const kernels::Winograd& winograd, Lowering& lowering) {
  const Operands operands(node, x, pack(node->inputs[1], winograd, lowering), lowering);
  const auto run =
      [=, images = image_count(node->inputs[0].shape(), winograd.image)](const Context& context) {
        winograd.convolve(operands.locate(context), images(context.sizes), context.all_scratch(),
                          context.team);
      };
  lowering.emit({"winograd " + node->primitive->name(), run,
                 [=](const Sizes&) { return winograd.scratch_size(); }});
}

/// For a method that takes a changing kernel as it is, and prepares it in a workspace.
template <class Method>
void lower_unpacked(const NodePointer& node, const RowsOperand& x, const std::string& name,
                    const Method& method, Lowering& lowering) {
  const Operand kernel = lowering.dense(node->inputs[1]);
  const std::size_t workspace = lowering.temporary({method.workspace_size()});
  const Operands operands(node, x, kernel.buffer, lowering);
  lowering.emit({name + " " + node->primitive->name(), [=](const Context& context) {
                   kernels::Product product = operands.locate(context);
                   product.weights = context.data(kernel);
                   method.convolve(product, context.buffer(workspace), context.team);
                 }});
}

/// Whether it is a bare xᵀ·dy whose operands are better read where they lie than turned and packed.
bool suits_outer_products(const Node& node) {
  const MatMul& matmul = *node.as<MatMul>();
  const Value& matrix = node.inputs[1];
  return !matmul.has_bias && !matmul.has_addend && !matmul.activation.op &&
         !matrix.node->is_constant && node.inputs[0].shape().size() == 2 &&
         !suits_strassen(node.inputs[0].dim(0), matrix);
}

void lower_outer_products(const NodePointer& node, const RowsOperand& x, Lowering& lowering) {
  const RowsOperand y = lowering.rows(node->inputs[1]);
  const Dim rows = node->shapes[0][0];
  const std::size_t columns = node->shapes[0][1].fixed();
  const std::size_t out = lowering.output({node});
  const auto run = [=, &isa = lowering.store().isa()](const Context& context) {
    const Sizes& sizes = context.sizes;
    kernels::sum_outer_products(isa,
                                {.x = context.data(x.operand),
                                 .y = context.data(y.operand),
                                 .loops = {{{x.count(sizes), x.stride(sizes), y.stride(sizes)}}},
                                 .rows = rows(sizes),
                                 .columns = columns,
                                 .out = {context.buffer(out), columns}},
                                context.team);
  };
  lowering.emit({"outer products", run});
}

Operand pad(const Operand& x, const kernels::ImageWindow& image, Lowering& lowering) {
  const Dim images = image_count(x.layout.shape, image);
  const std::size_t padded = lowering.temporary({images, image.padded_size()});
  lowering.emit_before({"pad", [=](const Context& context) {
                          image.pad(context.data(x), images(context.sizes), context.buffer(padded),
                                    context.team);
                        }});
  return {padded};
}

}  // namespace

void lower_matmul(const NodePointer& node, Lowering& lowering) {
  const Value& x = node->inputs[0];
  const std::vector<kernels::Slide>& slides = node->as<MatMul>()->slides;
  const Format format = choose_format(*node, lowering.store().isa());
  if (slides.empty()) {
    if (terms_per_word(format) > 1) return lower_narrowed(node, format, lowering);
    if (const auto turned = lowering.columns(x); turned && suits_outer_products(*node))
      return lower_outer_products(node, *turned, lowering);
    return lower_plain(node, lowering.rows(x), std::nullopt, format, lowering);
  }

  const kernels::ImageWindow image = image_window(x.shape(), slides);
  kernels::Winograd winograd{&lowering.store().isa(), image, node->shapes[0].back().fixed()};
  if (node->inputs[1].node->is_constant) winograd = winograd.for_constant();
  // Only int8's instruction saves more than Winograd's method does.
  if (format == Format::int8 ||
      (format != Format::float32 && (winograd.is_signal() || !winograd.is_worthwhile())))
    return lower_narrowed(node, format, lowering);
  RowsOperand windows{lowering.dense(x), product(without_axis(node->shapes[0], -1)),
                      image.across.stride * image.channels};
  if (winograd.is_worthwhile()) return lower_winograd(node, windows, winograd, lowering);
  if (const Dim count = image_count(x.shape(), image);
      count.is_fixed() && !node->inputs[1].node->is_constant) {
    const kernels::SignalWinograd signals{winograd.isa, image, winograd.outputs, count.fixed()};
    if (signals.is_worthwhile())
      return lower_unpacked(node, windows, "winograd", signals, lowering);
    const kernels::Taps taps{winograd.isa, image, winograd.outputs, count.fixed()};
    if (taps.is_worthwhile()) return lower_unpacked(node, windows, "tapwise", taps, lowering);
  }
  if (image.has_padding()) windows.operand = pad(windows.operand, image, lowering);
  lower_plain(node, windows, image.windows(), Format::float32, lowering);
}

void lower_stacked_products(const NodePointer& node, Lowering& lowering) {
  const RowsOperand x = lowering.rows(node->inputs[0]);
  const RowsOperand y = lowering.rows(node->inputs[1]);
  const Dim depth = node->inputs[0].dim(-2);
  const Dim rows = node->inputs[0].dim(-1);
  const Dim columns = node->inputs[1].dim(-1);
  const std::size_t out = lowering.output({node});
  const auto run = [=, &isa = lowering.store().isa()](const Context& context) {
    const Sizes& sizes = context.sizes;
    const std::size_t k = depth(sizes);
    const std::size_t size = rows(sizes) * columns(sizes);
    share_items(context, x.count(sizes) / k, size, [&](kernels::Range matrices, std::size_t) {
      for (std::size_t i = matrices.begin; i < matrices.end(); ++i) {
        kernels::sum_outer_products(isa,
                                    {.x = context.rows(x).from(i * k).data,
                                     .y = context.rows(y).from(i * k).data,
                                     .loops = {{{k, x.stride(sizes), y.stride(sizes)}}},
                                     .rows = rows(sizes),
                                     .columns = columns(sizes),
                                     .out = {context.buffer(out) + i * size, columns(sizes)}},
                                    kernels::Team::solo());
      }
    });
  };
  lowering.emit({node->primitive->name(), run});
}

void lower_image_gradient(const NodePointer& node, Lowering& lowering) {
  const kernels::ImageWindow image =
      image_window(node->shapes[0], node->as<ImageGradient>()->slides);
  const kernels::Taps taps{&lowering.store().isa(), image, node->inputs[1].dim(1).fixed(),
                           image_count(node->shapes[0], image).fixed()};
  const Operand dy = lowering.dense(node->inputs[0]);
  const Operand kernel = lowering.dense(node->inputs[1]);
  const std::size_t workspace = lowering.temporary({taps.workspace_size()});
  const std::size_t out = lowering.output({node});
  lowering.emit({node->primitive->name(), [=](const Context& context) {
                   taps.convolve_back(context.data(dy), context.data(kernel),
                                      context.buffer(workspace), context.buffer(out), context.team);
                 }});
}

void lower_kernel_gradient(const NodePointer& node, Lowering& lowering) {
  const kernels::Isa* const isa = &lowering.store().isa();
  const Dims& shape = node->inputs[0].shape();
  const kernels::ImageWindow image = image_window(shape, node->as<KernelGradient>()->slides);
  const Dim count = image_count(shape, image);
  const std::size_t outputs = node->shapes[0][1].fixed();
  const Operand x = lowering.dense(node->inputs[0]);
  const Operand dy = lowering.dense(node->inputs[1]);
  const std::size_t out = lowering.output({node});

  const kernels::SignalWinograd signals{isa, image, outputs, count.is_fixed() ? count.fixed() : 0};
  if (signals.is_worthwhile()) {
    const std::size_t workspace = lowering.temporary({signals.workspace_size()});
    return lowering.emit({"winograd " + node->primitive->name(), [=](const Context& context) {
                            signals.kernel_gradient(context.data(x), context.data(dy),
                                                    context.buffer(workspace), context.buffer(out),
                                                    context.team);
                          }});
  }
  lowering.emit({node->primitive->name(), [=](const Context& context) {
                   const kernels::Taps taps{isa, image, outputs, count(context.sizes)};
                   taps.kernel_gradient(context.data(x), context.data(dy), context.buffer(out),
                                        context.team);
                 }});
}

}  // namespace motoric::graph::cpu
