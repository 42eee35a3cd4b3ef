motoric_layer(
  graph
  SOURCES dim.cc
          evaluate.cc
          graph.cc
          layout.cc
          rewrite.cc
          cpu/executor.cc
          cpu/lower.cc
          cpu/lower_elementwise.cc
          cpu/lower_loops.cc
          cpu/lower_rows.cc
          cpu/memory_plan.cc
          cpu/program.cc
          cpu/weight_store.cc
          passes/fuse_elementwise.cc
          passes/fuse_epilogues.cc
          passes/passes.cc
          primitives/elementwise.cc
          primitives/loop.cc
          primitives/matmul.cc
          primitives/rearrange.cc
          primitives/reduce.cc
          primitives/source.cc
  PUBLIC motoric_core motoric_kernels)
