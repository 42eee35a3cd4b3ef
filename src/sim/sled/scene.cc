#include "sim/sled/scene.h"

namespace motoric::sim::sled {
namespace {

// The table alone is in group 0. The sled has one box that collides and one that shows. The arm's
// friction is low because the ball jams on the table otherwise, and its servos are soft so that the
// sled's mass matters.
constexpr const char* xml = R"(
<mujoco model="sled">
  <compiler angle="radian"/>
  <option timestep="0.005" integrator="implicitfast" cone="elliptic"/>
  <statistic center="0.55 0 0.1" extent="1.2"/>
  <default>
    <joint armature="0.02" damping="0.05"/>
    <geom group="1" friction="0.05" contype="0" conaffinity="0"/>
    <default class="link">
      <geom type="capsule" rgba="0.85 0.87 0.9 1"/>
      <default class="hand"><geom contype="1"/></default>
    </default>
  </default>
  <worldbody>
    <geom name="table" type="plane" size="0 0 0.1" group="0" conaffinity="3" rgba="0.6 0.62 0.65 1"/>
    <geom name="mark" type="cylinder" size="0.06 0.0005" pos="1 0 0" group="2" rgba="0.1 0.7 0.25 1"/>
    <camera name="depth" pos="0.55 -0.35 0.55" xyaxes="1 0 0 0 0.55 0.35" fovy="50"/>
    <camera name="side" pos="0.7 -0.7 0.3" xyaxes="1 0 0 0 0.3 0.7" fovy="60"/>
    <camera name="top" pos="0.7 0 0.9" xyaxes="1 0 0 0 1 0" fovy="55"/>
    <camera name="front" pos="1.35 0 0.3" xyaxes="0 1 0 -0.3 0 0.75" fovy="35"/>
    <camera name="film" pos="0.6 -1.15 0.65" xyaxes="1 0 0 0 0.5 1.15" fovy="40"/>
    <body childclass="link" gravcomp="1">
      <joint name="1" axis="0 0 1" range="-2.9 2.9"/>
      <geom fromto="0 0 0.05 0 0 0.25" size="0.045" mass="1.5"/>
      <body pos="0 0 0.25" gravcomp="1">
        <joint name="2" axis="0 1 0" range="-1.8 1.8"/>
        <geom fromto="0 0 0 0 0 0.15" size="0.035" mass="0.6"/>
        <body pos="0 0 0.15" gravcomp="1">
          <joint name="3" axis="0 0 1" range="-2.9 2.9"/>
          <geom fromto="0 0 0 0 0 0.15" size="0.035" mass="0.6"/>
          <body pos="0 0 0.15" gravcomp="1">
            <joint name="4" axis="0 1 0" range="0 2.8"/>
            <geom fromto="0 0 0 0 0 0.15" size="0.03" mass="0.4"/>
            <body pos="0 0 0.15" childclass="hand" gravcomp="1">
              <joint name="5" axis="0 0 1" range="-2.9 2.9"/>
              <geom fromto="0 0 0 0 0 0.15" size="0.03" mass="0.4"/>
              <body pos="0 0 0.15" gravcomp="1">
                <joint name="6" axis="0 1 0" range="-2 2"/>
                <geom fromto="0 0 0 0 0 0.075" size="0.02" mass="0.2"/>
                <body pos="0 0 0.075" gravcomp="1">
                  <joint name="7" axis="0 0 1" range="-2.9 2.9"/>
                  <geom fromto="0 0 0 0 0 0.075" size="0.012" mass="0.05"/>
                  <geom name="ball" type="sphere" pos="0 0 0.075" size="0.025" mass="0.1"
                        rgba="0.9 0.2 0.15 1"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
    <body name="sled" pos="0.45 0 0.03">
      <freejoint/>
      <inertial pos="0 0 0" mass="5" diaginertia="0.02 0.01 0.025"/>
      <geom name="sled" type="box" size="0.06 0.11 0.03" group="3" contype="2" conaffinity="1"
            priority="1"/>
      <geom name="paint" type="box" size="0.06 0.11 0.03" rgba="0.15 0.35 0.85 1"/>
      <geom name="load" type="cylinder" size="0.035 0.06" pos="0.015 0 0.09" rgba="0.95 0.7 0.1 1"/>
    </body>
  </worldbody>
  <actuator>
    <velocity joint="1" kv="8" forcerange="-40 40"/>
    <velocity joint="2" kv="8" forcerange="-40 40"/>
    <velocity joint="3" kv="5" forcerange="-25 25"/>
    <velocity joint="4" kv="5" forcerange="-25 25"/>
    <velocity joint="5" kv="2" forcerange="-10 10"/>
    <velocity joint="6" kv="2" forcerange="-10 10"/>
    <velocity joint="7" kv="2" forcerange="-10 10"/>
  </actuator>
</mujoco>)";

}  // namespace

Scene make_scene() { return {mj_parseXMLString(xml, nullptr, nullptr, 0), "the sled's scene"}; }

}  // namespace motoric::sim::sled
