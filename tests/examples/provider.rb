# A provider for Vagrant whose machine is this one, always running, reached over SSH.
class ThisMachine < Vagrant.plugin("2", :provider)
  def initialize(_machine); end

  def action(name)
    Vagrant::Action::Builder.build(Vagrant::Action::Builtin::Provision) if name == :provision
  end

  def ssh_info = { host: "127.0.0.1", port: 22, username: "login", private_key_path: "/root/key" }

  def state = Vagrant::MachineState.new(:running, "running", "running")
end

Class.new(Vagrant.plugin("2")) do
  name "this machine"
  provider(:this_machine, box_optional: true) { ThisMachine }
end
