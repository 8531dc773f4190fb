//! The `mount`, `acl` and `blockdev` modules.

mod acl;
mod blockdev;
mod device;
mod entries;
mod fstab;
mod functions;
mod mounted;
mod options;
mod swap;
mod table;

saltern_sdk::module! {
    /// Mounts, swap and `/etc/fstab`, ACLs, and block devices.
    name = "mount",
    functions = [
        mounted::mounted,
        mounted::unmounted,
        swap::swap,
        entries::fstab_present,
        entries::fstab_absent,
        entries::fstab,
        entries::set_fstab,
        entries::rm_fstab,
        functions::mount,
        functions::remount,
        functions::umount,
        table::active,
        table::is_mounted,
        table::get_mount_from_path,
        table::get_device_from_path,
        swap::swaps,
        swap::swapon,
        swap::swapoff,
        acl::states::present,
        acl::states::absent,
        acl::states::list_present,
        acl::states::list_absent,
        acl::functions::getfacl,
        acl::functions::modfacl,
        acl::functions::delfacl,
        acl::functions::wipefacls,
        acl::functions::version,
        blockdev::formatted,
        blockdev::tuned,
    ],
}
