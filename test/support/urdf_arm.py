"""An invented six-axis arm as a URDF, with room for a test's changes."""

from airhockey_policy.world import load_setup

# Each joint's origin, axis, range and speed.
_JOINTS = (
    ("0 0 0.3", "0 0 1", 2.9, 2.5),
    ("0.05 0 0", "0 1 0", 2.2, 2.5),
    ("0 0 0.45", "0 1 0", 2.6, 2.8),
    ("0.1 0 0.03", "1 0 0", 3.0, 3.2),
    ("0.35 0 0", "0 1 0", 2.1, 3.3),
    ("0.08 0 0", "1 0 0", 3.1, 4.0),
)
ARM = "".join(
    f'<link name="l{n}"></link><joint name="j{n}" type="revolute"><parent link="l{n - 1}"/>'
    f'<child link="l{n}"/><origin xyz="{origin}"/><axis xyz="{axis}"/>'
    f'<limit lower="-{end}" upper="{end}" velocity="{speed}"/></joint>\n'
    for n, (origin, axis, end, speed) in enumerate(_JOINTS, 1)
)
ARM = f"""<robot name="invented"><link name="l0"></link>{ARM}<link name="tool0"/>
<joint name="tool" type="fixed"><parent link="l6"/><child link="tool0"/>
<origin rpy="0 1.5707963 0"/></joint></robot>"""


def arm_with(folder, *changes, tip="tool0", upright=True):
    """Return its setup. `changes` are pairs of an old text and a new one."""
    text = ARM
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    (folder / "arm.urdf").write_text(text)
    (file := folder / "arm.yaml").write_text(
        f"robot: {{kind: urdf, urdf: arm.urdf, base_link: l0, tip_link: {tip}, base_x: -1.42, "
        f"base_z: 0, striker_length: 0.15, upright: {upright}}}"
    )
    return load_setup(file)
