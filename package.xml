<?xml version="1.0"?>
<package format="3">
  <name>motoric</name>
  <version>1.0.0</version>
  <description>Runs robot policies trained in JAX, in real time and without Python</description>
  <!-- The format requires an address. -->
  <maintainer email="none@motoric.invalid">The motoric authors</maintainer>
  <license>Apache-2.0</license>

  <!-- `tools/setup.sh core` installs the libraries. -->
  <buildtool_depend>cmake</buildtool_depend>
  <buildtool_depend>pkg-config</buildtool_depend>

  <export>
    <build_type>cmake</build_type>
  </export>
</package>
