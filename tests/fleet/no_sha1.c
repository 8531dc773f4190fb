/* Preloaded, it makes OpenSSL refuse to check a SHA-1 signature, as Red Hat's does. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <openssl/evp.h>

int EVP_DigestVerifyInit(EVP_MD_CTX *context, EVP_PKEY_CTX **key_context, const EVP_MD *digest, ENGINE *engine,
                         EVP_PKEY *key) {
    __typeof__(EVP_DigestVerifyInit) *real = dlsym(RTLD_NEXT, "EVP_DigestVerifyInit");
    return digest && EVP_MD_is_a(digest, "SHA1") ? 0 : real(context, key_context, digest, engine, key);
}
