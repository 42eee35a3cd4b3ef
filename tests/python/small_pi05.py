"""π0.5 at sizes that compile in a second."""

from reference.foresight import Foresight
from reference.pi05 import Pi05

PLAIN = Pi05(
    patch=2,
    patches_across=3,
    image_depth=1,
    image_heads=2,
    image_head_size=5,
    image_mlp=11,
    vocabulary=300,
    depth=2,
    heads=4,
    key_heads=2,
    head_size=6,
    widths=(20, 16),
    mlps=(33, 18),
    action_size=9,
    action_horizon=10,
    max_token_len=13,
    num_steps=3,
)


def with_module(model, layout="bundle"):
    module = Foresight(
        hidden_width=model.widths[0],
        tokens=3,
        width=model.widths[1],
        prefix_rows=4,
        action_size=model.action_size,
        action_width=8,
        summary_width=5,
        proprio_size=model.action_size,
        proprio_width=6,
        time_width=7,
        ff_factors=(1, 1, 1),
        num_reducer_heads=2,
        num_future_heads=1,
    )
    return model.clone(wm=module, layout=layout)
