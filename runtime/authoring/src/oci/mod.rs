//! Modules in OCI registries, in the standard layout of a Wasm artifact: a config that describes the
//! component, and one layer that is the component. A signature is an annotation of the manifest.

mod client;
mod credentials;
mod reference;

use anyhow::{Context, Result, bail, ensure};
use saltern_minion::ModuleFile;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use ureq::http::Method;
use wit_component::DecodedWasm;

use self::client::Client;
pub use self::reference::Reference;

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const CONFIG: &str = "application/vnd.wasm.config.v0+json";
const LAYER: &str = "application/wasm";
const SIGNATURE: &str = "saltern.signature.minisign.v1";

/// The largest manifest or other JSON that is read.
const MAX_DOCUMENT: u64 = 4 << 20;

/// How a registry is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transport {
    /// HTTPS, or HTTP for a registry on loopback that has nothing else.
    Secure,
    /// HTTP, which shows the credentials to the network.
    PlainHttp,
}

/// Publishes a module and its signature, and gives the reference that names exactly those.
pub fn push(module: &ModuleFile, reference: &Reference, transport: Transport) -> Result<Reference> {
    let push = || {
        ensure!(reference.digest.is_none(), "name a tag, and not a digest");
        let mut client = Client::new(reference, transport, "pull,push")?;
        let config = upload(&mut client, CONFIG, config(module)?.to_string().as_bytes())?;
        let mut layer = upload(&mut client, LAYER, module.bytes())?;
        let about = module.manifest();
        layer["annotations"] =
            json!({"org.opencontainers.image.title": format!("{}.wasm", about.name)});
        let mut annotations = json!({
            "org.opencontainers.image.version": about.version,
            "org.opencontainers.image.description": about.doc.lines().next().unwrap_or_default(),
        });
        if let Some(signature) = module.signature() {
            annotations[SIGNATURE] = signature.into();
        }
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": MANIFEST,
            "config": config,
            "layers": [layer],
            "annotations": annotations,
        })
        .to_string();
        let url = client.url(&format!("manifests/{}", reference.version()))?;
        client.send(Method::PUT, url, Some((MANIFEST, manifest.as_bytes())))?;
        Ok(Reference {
            digest: Some(digest(manifest.as_bytes())),
            ..reference.clone()
        })
    };
    push().with_context(|| format!("cannot push to {reference}"))
}

/// Fetches a module and any signature. Every digest on the way is checked; the signature is not.
pub fn pull(reference: &Reference, transport: Transport) -> Result<ModuleFile> {
    let pull = || {
        let mut client = Client::new(reference, transport, "pull")?;
        let path = format!("manifests/{}", reference.version());
        let manifest = download(
            &mut client,
            &path,
            MAX_DOCUMENT,
            reference.digest.as_deref(),
        )?;
        let manifest: Value =
            serde_json::from_slice(&manifest).context("its manifest is not JSON")?;
        let layer = match manifest["layers"].as_array().map(Vec::as_slice) {
            Some([layer]) if layer["mediaType"] == LAYER => layer["digest"].as_str(),
            _ => bail!("it is not a Wasm artifact, which has one layer of type {LAYER}"),
        };
        let layer = layer
            .filter(|it| reference::is_digest(it))
            .context("its layer has no SHA-256 digest")?;
        let bytes = download(
            &mut client,
            &format!("blobs/{layer}"),
            ModuleFile::MAX_SIZE,
            Some(layer),
        )?;
        Ok((
            bytes,
            manifest["annotations"][SIGNATURE]
                .as_str()
                .map(str::to_owned),
        ))
    };
    let (bytes, signature) = pull().with_context(|| format!("cannot pull {reference}"))?;
    Ok(ModuleFile::new(&reference.to_string(), bytes, signature)?)
}

fn config(module: &ModuleFile) -> Result<Value> {
    let DecodedWasm::Component(resolve, world) = wit_component::decode(module.bytes())? else {
        bail!("it is a WIT package, and not a module");
    };
    let world = &resolve.worlds[world];
    let [imports, exports] = [&world.imports, &world.exports]
        .map(|items| Vec::from_iter(items.keys().map(|key| resolve.name_world_key(key))));
    Ok(json!({
        "created": jiff::Timestamp::now().to_string(),
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [module.digest()],
        "component": {"exports": exports, "imports": imports},
    }))
}

/// Sends a blob, and gives its descriptor.
fn upload(client: &mut Client, media_type: &str, bytes: &[u8]) -> Result<Value> {
    const BYTES: &str = "application/octet-stream";
    let digest = digest(bytes);
    let start = client.url("blobs/uploads/")?;
    let started = client.send(Method::POST, start.clone(), Some((BYTES, &[])))?;
    let location =
        client::header(&started, "location").context("the registry gave no place to upload to")?;
    let mut url = start.join(location)?;
    url.query_pairs_mut().append_pair("digest", &digest);
    client.send(Method::PUT, url, Some((BYTES, bytes)))?;
    Ok(json!({"mediaType": media_type, "digest": digest, "size": bytes.len()}))
}

fn download(
    client: &mut Client,
    path: &str,
    limit: u64,
    expected: Option<&str>,
) -> Result<Vec<u8>> {
    let url = client.url(path)?;
    let bytes = client::read(&mut client.send(Method::GET, url, None)?, limit)?;
    if let Some(expected) = expected {
        ensure!(
            digest(&bytes) == expected,
            "the registry sent something other than {expected}"
        );
    }
    Ok(bytes)
}

fn digest(bytes: &[u8]) -> String {
    format!("sha256:{:x}", Sha256::digest(bytes))
}
