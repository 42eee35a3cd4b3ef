<!-- A gantry above a turntable that carries three pucks. -->
<mujoco model="turntable">
  <option timestep="0.005" integrator="implicitfast" gravity="0 0 0">
    <flag contact="disable"/>
  </option>

  <default>
    <!-- These only place a puck for an episode. Their armature keeps it there. -->
    <default class="puck">
      <joint type="slide" armature="1e6"/>
      <geom type="cylinder" size="0.045 0.008" mass="0.02"/>
    </default>
    <default class="gantry">
      <joint type="slide" range="-0.34 0.34"/>
      <position kp="20000" kv="200"/>
    </default>
  </default>

  <worldbody>
    <light pos="0.3 -0.5 1.5" dir="-0.2 0.3 -1"/>
    <geom name="bench" type="plane" size="0.6 0.6 0.1" pos="0 0 -0.03" rgba="0.42 0.42 0.45 1"/>
    <camera name="overhead" pos="0 0 2" fovy="20"/>
    <camera name="side" pos="0 -0.85 0.7" xyaxes="1 0 0 0 0.65 0.76"/>

    <body name="table">
      <joint name="turn" axis="0 0 1" armature="1e6"/>
      <geom type="cylinder" size="0.35 0.01" pos="0 0 -0.018" rgba="0.5 0.5 0.5 1"/>
      <body name="red" childclass="puck" pos="0.2 0 0">
        <joint name="red_x" axis="1 0 0"/>
        <joint name="red_y" axis="0 1 0"/>
        <geom rgba="0.95 0.1 0.1 1"/>
      </body>
      <body name="green" childclass="puck" pos="-0.1 0.173 0">
        <joint name="green_x" axis="1 0 0"/>
        <joint name="green_y" axis="0 1 0"/>
        <geom rgba="0.1 0.9 0.1 1"/>
      </body>
      <body name="blue" childclass="puck" pos="-0.1 -0.173 0">
        <joint name="blue_x" axis="1 0 0"/>
        <joint name="blue_y" axis="0 1 0"/>
        <geom rgba="0.1 0.2 0.95 1"/>
      </body>
    </body>

    <body name="tool" childclass="gantry" pos="0 0 0.05">
      <joint name="x" axis="1 0 0"/>
      <joint name="y" axis="0 1 0"/>
      <geom type="cylinder" size="0.028 0.025" mass="0.5" rgba="1 1 1 1"/>
    </body>
  </worldbody>

  <actuator>
    <position name="x" class="gantry" joint="x"/>
    <position name="y" class="gantry" joint="y"/>
  </actuator>

  <sensor>
    <framepos name="to_red" objtype="xbody" objname="red" reftype="xbody" refname="tool"/>
    <framepos name="to_green" objtype="xbody" objname="green" reftype="xbody" refname="tool"/>
    <framepos name="to_blue" objtype="xbody" objname="blue" reftype="xbody" refname="tool"/>
    <framelinvel name="red_velocity" objtype="xbody" objname="red"/>
    <framelinvel name="green_velocity" objtype="xbody" objname="green"/>
    <framelinvel name="blue_velocity" objtype="xbody" objname="blue"/>
  </sensor>
</mujoco>
