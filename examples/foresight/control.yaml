# A control for module.yaml: the expert learns from the same episodes, for as many steps, and to
# begin its chunks on arrival, but its tokens are zeros. Its schedule is `corrected`.
#   motoric train examples/foresight/control.yaml --from runs/turntable --out runs/control
