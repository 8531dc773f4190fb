//! Salt's `x509` module. It decides what a key, certificate, request or revocation list should be;
//! the host holds the private keys and makes the signatures.

mod certificate;
mod crl;
mod date;
mod der;
mod destination;
mod domain;
mod extensions;
mod fields;
mod inspect;
mod key;
mod material;
mod neighbours;
mod objects;
mod output;
mod pem;
mod pem_files;
mod request;

saltern_sdk::module! {
    /// Private keys, certificates, signing requests and revocation lists.
    name = "x509",
    functions = [
        certificate::create_certificate,
        certificate::encode_certificate,
        certificate::policy::get_signing_policy,
        certificate::remote::sign_remote_certificate,
        certificate::state::certificate_managed,
        crl::create_crl,
        crl::crl_managed,
        crl::encode_crl,
        inspect::expired,
        inspect::expires,
        inspect::get_private_key_size,
        inspect::get_public_key,
        inspect::read_certificate,
        inspect::read_certificates,
        inspect::read_crl,
        inspect::read_csr,
        inspect::verify_crl,
        inspect::verify_private_key,
        inspect::verify_signature,
        inspect::will_expire,
        key::create_private_key,
        key::encode_private_key,
        key::private_key_managed,
        pem_files::get_pem_entries,
        pem_files::get_pem_entry,
        pem_files::pem_managed,
        pem_files::write_pem,
        request::create_csr,
        request::csr_managed,
        request::encode_csr,
    ],
}
