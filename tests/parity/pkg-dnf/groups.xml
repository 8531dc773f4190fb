<comps>
  <group>
    <id>web</id><name>Web Server</name><description>Serves pages</description>
    <packagelist>
      <packagereq type="mandatory">server</packagereq>
      <packagereq type="default">manual</packagereq>
      <packagereq type="optional">extras</packagereq>
    </packagelist>
  </group>
  <group>
    <id>tools</id><name>Tools</name><description>Edits pages</description>
    <packagelist><packagereq type="mandatory">editor</packagereq></packagelist>
  </group>
  <environment>
    <id>host</id><name>Web Host</name><description>All of it</description>
    <grouplist><groupid>web</groupid><groupid>tools</groupid></grouplist>
  </environment>
</comps>
