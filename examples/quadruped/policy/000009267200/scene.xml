<!-- A quadruped of 11 kg, with three joints in each leg. x is forward, y left and z up. -->
<mujoco model="quadruped">
  <compiler angle="radian"/>
  <!-- Only the feet collide, and only with the floor, so a short solve is enough. -->
  <option timestep="0.005" integrator="implicitfast" iterations="4" ls_iterations="6">
    <flag island="disable"/>
  </option>

  <statistic center="0 0 0.2" extent="1.2"/>

  <visual>
    <headlight ambient="0.46 0.46 0.48" diffuse="0.28 0.28 0.28" specular="0 0 0"/>
    <rgba haze="0.8 0.86 0.93 1"/>
    <map shadowclip="0.55" haze="0.25"/>
  </visual>

  <asset>
    <texture type="skybox" builtin="gradient" rgb1="0.42 0.6 0.85" rgb2="0.98 0.98 1"
             width="64" height="384"/>
    <texture name="tiles" type="2d" builtin="checker" rgb1="0.8 0.83 0.87" rgb2="0.74 0.78 0.83"
             width="256" height="256"/>
    <material name="floor" texture="tiles" texuniform="true" texrepeat="2 2" specular="0"/>
    <material name="shell" rgba="0.08 0.45 0.85 1" specular="0.5" shininess="0.6"/>
    <material name="pale" rgba="0.95 0.96 0.98 1" specular="0.4" shininess="0.6"/>
    <material name="frame" rgba="0.15 0.17 0.22 1" specular="0.3"/>
    <material name="visor" rgba="0.04 0.05 0.08 1" specular="0.9" shininess="0.9"/>
    <material name="accent" rgba="1 0.45 0.1 1" specular="0.5" shininess="0.6"/>
    <material name="lamp" rgba="0.45 0.95 1 1" emission="1"/>
  </asset>

  <default>
    <geom type="capsule" material="frame" contype="0" conaffinity="0" mass="0"/>
    <joint axis="0 1 0" armature="0.01" damping="0.2"/>
    <position kp="50" kv="1.5" forcerange="-25 25"/>
    <default class="roll">
      <joint axis="1 0 0" range="-0.7 0.7"/>
    </default>
    <default class="pitch">
      <joint range="-0.8 2.3"/>
    </default>
    <default class="knee">
      <joint range="-2.6 -0.5"/>
    </default>
    <default class="roll_motor">
      <geom type="cylinder" size="0.04 0.04" zaxis="1 0 0" mass="0.5"/>
    </default>
    <default class="motor">
      <geom type="cylinder" size="0.046 0.028" zaxis="0 1 0" mass="0.55"/>
    </default>
    <default class="hub">
      <geom type="cylinder" size="0.026 0.004" zaxis="0 1 0" material="accent"/>
    </default>
    <default class="thigh">
      <geom fromto="0 0 0 0 0 -0.2" size="0.014" mass="0.25"/>
    </default>
    <default class="thigh_shell">
      <geom type="ellipsoid" pos="0 0 -0.085" size="0.038 0.022 0.115" material="pale"/>
    </default>
    <default class="knee_cap">
      <geom type="cylinder" size="0.022 0.019" zaxis="0 1 0" material="shell"/>
    </default>
    <default class="shin">
      <geom fromto="0 0 0 0 0 -0.19" size="0.0135" mass="0.15"/>
    </default>
    <default class="foot">
      <geom type="sphere" pos="0 0 -0.2" size="0.022" mass="0.05" material="accent" contype="1"
            friction="0.8"/>
    </default>
  </default>

  <worldbody>
    <geom name="floor" type="plane" size="0 0 0.5" material="floor" conaffinity="1" friction="0.8"/>

    <body name="trunk" pos="0 0 0.315">
      <freejoint/>
      <inertial pos="0.015 0 0" mass="5" diaginertia="0.025 0.095 0.11"/>
      <!-- It goes along with the robot, as shadows are cast only near a light's axis. -->
      <light name="sun" type="directional" mode="trackcom" pos="0.3 -0.9 2" dir="-0.15 0.45 -1"
             diffuse="0.55 0.53 0.5" specular="0.3 0.3 0.3"/>
      <camera name="chase" mode="trackcom" pos="0.9 -1.3 0.36" xyaxes="1.3 0.9 0 -0.144 0.208 1"
              fovy="30"/>

      <!-- The back is a slab with rounded edges, over a dark belly. -->
      <geom type="box" pos="0 0 0.04" size="0.21 0.05 0.042" material="shell"/>
      <geom fromto="-0.21 0.05 0.04 0.21 0.05 0.04" size="0.042" material="shell"/>
      <geom fromto="-0.21 -0.05 0.04 0.21 -0.05 0.04" size="0.042" material="shell"/>
      <geom fromto="0.21 -0.05 0.04 0.21 0.05 0.04" size="0.042" material="shell"/>
      <geom fromto="-0.21 -0.05 0.04 -0.21 0.05 0.04" size="0.042" material="shell"/>
      <geom fromto="-0.09 0.035 -0.01 0.09 0.035 -0.01" size="0.05"/>
      <geom fromto="-0.09 -0.035 -0.01 0.09 -0.035 -0.01" size="0.05"/>
      <geom type="box" pos="-0.02 0 0.082" size="0.16 0.022 0.003" material="pale"/>
      <geom fromto="-0.1 0.088 0.04 0.1 0.088 0.04" size="0.007" material="pale"/>
      <geom fromto="-0.1 -0.088 0.04 0.1 -0.088 0.04" size="0.007" material="pale"/>

      <!-- The head, and an aerial for a tail. -->
      <geom fromto="0.21 0 0.04 0.27 0 0.08" size="0.034"/>
      <geom fromto="0.29 -0.025 0.1 0.29 0.025 0.1" size="0.056" material="pale"/>
      <geom fromto="0.309 -0.026 0.102 0.309 0.026 0.102" size="0.046" material="visor"/>
      <geom fromto="0.347 0.024 0.098 0.346 0.024 0.11" size="0.011" material="lamp"/>
      <geom fromto="0.347 -0.024 0.098 0.346 -0.024 0.11" size="0.011" material="lamp"/>
      <geom type="ellipsoid" pos="0.268 0.046 0.158" size="0.018 0.008 0.038" euler="-0.3 -0.4 0"
            material="shell"/>
      <geom type="ellipsoid" pos="0.268 -0.046 0.158" size="0.018 0.008 0.038" euler="0.3 -0.4 0"
            material="shell"/>
      <geom fromto="-0.22 0 0.07 -0.3 0 0.16" size="0.005"/>
      <geom type="sphere" pos="-0.3 0 0.16" size="0.014" material="accent"/>

      <body name="FL_hip" pos="0.19 0.065 -0.015">
        <joint name="FL_roll" class="roll"/>
        <geom class="roll_motor"/>
        <body name="FL_thigh" pos="0 0.08 0">
          <joint name="FL_pitch" class="pitch"/>
          <geom class="motor" pos="0 -0.012 0"/>
          <geom class="hub" pos="0 0.018 0"/>
          <geom class="thigh"/>
          <geom class="thigh_shell"/>
          <body name="FL_shin" pos="0 0 -0.2">
            <joint name="FL_knee" class="knee"/>
            <geom class="knee_cap"/>
            <geom class="shin"/>
            <geom name="FL" class="foot"/>
          </body>
        </body>
      </body>

      <body name="FR_hip" pos="0.19 -0.065 -0.015">
        <joint name="FR_roll" class="roll"/>
        <geom class="roll_motor"/>
        <body name="FR_thigh" pos="0 -0.08 0">
          <joint name="FR_pitch" class="pitch"/>
          <geom class="motor" pos="0 0.012 0"/>
          <geom class="hub" pos="0 -0.018 0"/>
          <geom class="thigh"/>
          <geom class="thigh_shell"/>
          <body name="FR_shin" pos="0 0 -0.2">
            <joint name="FR_knee" class="knee"/>
            <geom class="knee_cap"/>
            <geom class="shin"/>
            <geom name="FR" class="foot"/>
          </body>
        </body>
      </body>

      <body name="RL_hip" pos="-0.19 0.065 -0.015">
        <joint name="RL_roll" class="roll"/>
        <geom class="roll_motor"/>
        <body name="RL_thigh" pos="0 0.08 0">
          <joint name="RL_pitch" class="pitch"/>
          <geom class="motor" pos="0 -0.012 0"/>
          <geom class="hub" pos="0 0.018 0"/>
          <geom class="thigh"/>
          <geom class="thigh_shell"/>
          <body name="RL_shin" pos="0 0 -0.2">
            <joint name="RL_knee" class="knee"/>
            <geom class="knee_cap"/>
            <geom class="shin"/>
            <geom name="RL" class="foot"/>
          </body>
        </body>
      </body>

      <body name="RR_hip" pos="-0.19 -0.065 -0.015">
        <joint name="RR_roll" class="roll"/>
        <geom class="roll_motor"/>
        <body name="RR_thigh" pos="0 -0.08 0">
          <joint name="RR_pitch" class="pitch"/>
          <geom class="motor" pos="0 0.012 0"/>
          <geom class="hub" pos="0 -0.018 0"/>
          <geom class="thigh"/>
          <geom class="thigh_shell"/>
          <body name="RR_shin" pos="0 0 -0.2">
            <joint name="RR_knee" class="knee"/>
            <geom class="knee_cap"/>
            <geom class="shin"/>
            <geom name="RR" class="foot"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <actuator>
    <position name="FL_roll" joint="FL_roll"/>
    <position name="FL_pitch" joint="FL_pitch"/>
    <position name="FL_knee" joint="FL_knee"/>
    <position name="FR_roll" joint="FR_roll"/>
    <position name="FR_pitch" joint="FR_pitch"/>
    <position name="FR_knee" joint="FR_knee"/>
    <position name="RL_roll" joint="RL_roll"/>
    <position name="RL_pitch" joint="RL_pitch"/>
    <position name="RL_knee" joint="RL_knee"/>
    <position name="RR_roll" joint="RR_roll"/>
    <position name="RR_pitch" joint="RR_pitch"/>
    <position name="RR_knee" joint="RR_knee"/>
  </actuator>

  <keyframe>
    <key name="standing" qpos="0 0 0.315  1 0 0 0  0 0.85 -1.6  0 0.85 -1.6  0 0.85 -1.6  0 0.85 -1.6"
         ctrl="0 0.85 -1.6  0 0.85 -1.6  0 0.85 -1.6  0 0.85 -1.6"/>
  </keyframe>
</mujoco>
