/* The certificate authority that only cells trust. */
#include "gateway/authority.h"

#include "base/alloc.h"
#include "base/map.h"
#include "base/random.h"
#include "gateway/gateway.h"
#include "policy/address.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

enum {
    DAY = 24 * 3600,
    AUTHORITY_DAYS = 3650,
    HOST_DAYS = 365, /* browsers refuse more than 398 */
    MAX_CACHED = 1024,
    MAX_COMMON_NAME = 64,
};

static struct {
    char *pem;
    X509 *certificate;
    EVP_PKEY *key, *host_key;
    struct map issued;
} authority;

static bool add_name(X509 *certificate, const char *field, const char *value)
{
    return X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), field, MBSTRING_ASC,
                                      (const unsigned char *)value, -1, -1, 0);
}

static bool add_extension(X509 *certificate, X509 *issuer, int nid, const char *value)
{
    X509V3_CTX context;
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, nid, value);
    bool added = extension && X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
    return added;
}

static bool fill(X509 *certificate, EVP_PKEY *key, long days)
{
    uint64_t serial;
    random_bytes(&serial, sizeof serial);
    return X509_set_version(certificate, X509_VERSION_3) &&
           ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial >> 1 | 1) &&
           X509_gmtime_adj(X509_getm_notBefore(certificate), -7L * DAY) &&
           X509_gmtime_adj(X509_getm_notAfter(certificate), days * DAY) &&
           X509_set_pubkey(certificate, key) && add_name(certificate, "O", "riegel");
}

static bool sign(X509 *certificate, X509 *issuer, EVP_PKEY *issuer_key)
{
    return X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) &&
           add_extension(certificate, issuer, NID_subject_key_identifier, "hash") &&
           add_extension(certificate, issuer, NID_authority_key_identifier, "keyid:always") &&
           X509_sign(certificate, issuer_key, EVP_sha256()) > 0;
}

int authority_make(struct error *err)
{
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *root = X509_new();
    bool made = key && root && fill(root, key, AUTHORITY_DAYS) &&
                add_name(root, "CN", "riegel gateway") &&
                add_extension(root, root, NID_basic_constraints, "critical,CA:TRUE,pathlen:0") &&
                add_extension(root, root, NID_key_usage, "critical,keyCertSign,cRLSign") &&
                sign(root, root, key) &&
                printf("%lld %08lx\n", (long long)time(NULL) + (long long)AUTHORITY_DAYS * DAY,
                       X509_subject_name_hash(root)) > 0 &&
                PEM_write_X509(stdout, root) &&
                PEM_write_PrivateKey(stdout, key, NULL, NULL, 0, NULL, NULL) && fflush(stdout) == 0;
    X509_free(root);
    EVP_PKEY_free(key);
    return made ? 0 : error_set(err, 0, "cannot make a certificate authority");
}

void authority_set(char *pem)
{
    authority.pem = pem;
}

static void load(void)
{
    if (authority.host_key)
        return;
    BIO *text = BIO_new_mem_buf(authority.pem, -1);
    authority.certificate = text ? PEM_read_bio_X509(text, NULL, NULL, NULL) : NULL;
    authority.key = text ? PEM_read_bio_PrivateKey(text, NULL, NULL, NULL) : NULL;
    authority.host_key = EVP_EC_gen("P-256");
    BIO_free(text);
    if (!authority.certificate || !authority.key || !authority.host_key) {
        struct error err = { 0 };
        error_set(&err, 0, "the certificate authority is damaged");
        error_hint(&err, "remove the file 'authority' from riegel's state folder");
        gateway_exit(&err);
    }
}

EVP_PKEY *authority_host_key(void)
{
    load();
    return authority.host_key;
}

static void release(void *certificate)
{
    X509_free(certificate);
}

X509 *authority_certify(const char *host)
{
    X509 *leaf = map_get(&authority.issued, host);
    if (leaf)
        return leaf;
    load();
    if (authority.issued.count >= MAX_CACHED)
        map_free_with(&authority.issued, release);

    /* A normalised host holds no comma, which would start another name. */
    struct address address;
    cleanup_free char *name =
        xasprintf("%s:%s", address_parse(host, &address) ? "IP" : "DNS", host);
    X509 *issuer = authority.certificate;
    leaf = X509_new();
    if (!leaf || !fill(leaf, authority.host_key, HOST_DAYS) ||
        (strlen(host) <= MAX_COMMON_NAME && !add_name(leaf, "CN", host)) ||
        !add_extension(leaf, issuer, NID_subject_alt_name, name) ||
        !add_extension(leaf, issuer, NID_basic_constraints, "critical,CA:FALSE") ||
        !add_extension(leaf, issuer, NID_key_usage, "critical,digitalSignature") ||
        !add_extension(leaf, issuer, NID_ext_key_usage, "serverAuth") ||
        !sign(leaf, issuer, authority.key)) {
        X509_free(leaf);
        return NULL;
    }
    map_put(&authority.issued, host, leaf);
    return leaf;
}
