<!-- A pole on a cart on a rail. The hinge's angle is 0 when the pole is upright. -->
<mujoco model="cartpole">
  <!-- Nothing collides: the slider's limits stand for the bumpers. -->
  <option timestep="0.01" iterations="1" ls_iterations="4">
    <flag contact="disable"/>
  </option>

  <statistic center="0 0 1" extent="3"/>

  <visual>
    <global offwidth="1280" offheight="720"/>
    <headlight ambient="0.4 0.4 0.4" diffuse="0.25 0.25 0.25" specular="0 0 0"/>
    <rgba haze="0.8 0.86 0.93 1"/>
    <map shadowclip="1.2" haze="0.25"/>
    <quality shadowsize="2048"/>
  </visual>

  <asset>
    <texture type="skybox" builtin="gradient" rgb1="0.42 0.6 0.85" rgb2="0.98 0.98 1"
             width="64" height="384"/>
    <texture name="tiles" type="2d" builtin="checker" rgb1="0.8 0.83 0.87" rgb2="0.74 0.78 0.83"
             width="256" height="256"/>
    <material name="floor" texture="tiles" texuniform="true" texrepeat="2 2" specular="0"/>
    <material name="steel" rgba="0.72 0.75 0.8 1" specular="0.9" shininess="0.8"/>
    <material name="frame" rgba="0.17 0.2 0.26 1" specular="0.3"/>
    <material name="cart" rgba="0.08 0.45 0.85 1" specular="0.5" shininess="0.6"/>
    <material name="accent" rgba="1 0.45 0.1 1" specular="0.5" shininess="0.6"/>
  </asset>

  <default>
    <geom contype="0" conaffinity="0" mass="0"/>
    <default class="rail">
      <geom type="cylinder" size="0.014" material="steel"/>
    </default>
    <default class="frame">
      <geom type="box" material="frame"/>
    </default>
    <default class="bumper">
      <geom type="cylinder" size="0.03 0.025" zaxis="1 0 0" material="accent"/>
    </default>
  </default>

  <worldbody>
    <light name="sun" type="directional" dir="0.35 0.5 -1" pos="-1.5 -2 5" diffuse="0.6 0.58 0.55"
           specular="0.3 0.3 0.3"/>
    <light name="fill" type="directional" dir="-0.5 1 -0.1" diffuse="0.2 0.2 0.22" specular="0 0 0"
           castshadow="false"/>
    <camera name="side" pos="0 -3.9 1.45" xyaxes="1 0 0 0 0.13 1" fovy="35"/>

    <geom name="floor" type="plane" size="0 0 0.5" material="floor"/>
    <geom class="rail" fromto="-1.4 0 1.035 1.4 0 1.035"/>
    <geom class="rail" fromto="-1.4 0 0.965 1.4 0 0.965"/>
    <geom class="frame" pos="-1.43 0 0.55" size="0.03 0.05 0.55"/>
    <geom class="frame" pos="1.43 0 0.55" size="0.03 0.05 0.55"/>
    <geom class="frame" pos="-1.43 0 0.015" size="0.1 0.3 0.015"/>
    <geom class="frame" pos="1.43 0 0.015" size="0.1 0.3 0.015"/>
    <geom class="bumper" pos="-1.375 0 1"/>
    <geom class="bumper" pos="1.375 0 1"/>

    <body name="cart" pos="0 0 1">
      <joint name="slider" type="slide" axis="1 0 0" range="-1.2 1.2" damping="0.05"/>
      <geom name="cart" type="box" size="0.15 0.06 0.08" mass="1" material="cart"/>
      <geom type="cylinder" fromto="0 -0.06 0 0 -0.09 0" size="0.045" material="frame"/>
      <body name="pole" pos="0 -0.11 0">
        <joint name="hinge" type="hinge" axis="0 1 0" damping="0.002"/>
        <geom type="cylinder" fromto="0 0.02 0 0 -0.025 0" size="0.03" material="steel"/>
        <geom name="pole" type="capsule" fromto="0 0 0 0 0 0.7" size="0.016" mass="0.1"
              material="frame"/>
        <geom name="tip" type="sphere" pos="0 0 0.7" size="0.055" mass="0.05" material="accent"/>
      </body>
    </body>
  </worldbody>

  <actuator>
    <motor name="slider" joint="slider" gear="12" ctrlrange="-1 1"/>
  </actuator>

  <keyframe>
    <key name="hanging" qpos="0 3.141592653589793"/>
  </keyframe>
</mujoco>
