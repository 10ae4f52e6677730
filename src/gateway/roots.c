/* The authorities that origins are verified against. */
#include "gateway/roots.h"

#include "base/fs.h"
#include "gateway/pem.h"
#include "gateway/supervisor.h"

#include <openssl/err.h>
#include <openssl/x509.h>
#include <string.h>

struct root {
    X509_NAME *subject;
    uint8_t *der; /* NULL once it is in the store */
    size_t length;
};

static struct root *roots;
static size_t root_count;
static bool asked, ready;
static LIST_HEAD(, roots_wait) waits;

bool roots_are_ready(struct roots_wait *wait)
{
    if (!asked)
        supervisor_send(GATEWAY_WANT_ROOTS, NULL);
    asked = true;
    if (!ready && wait && !wait->waiting) {
        LIST_INSERT_HEAD(&waits, wait, link);
        wait->waiting = true;
    }
    return ready;
}

void roots_cancel(struct roots_wait *wait)
{
    if (wait->waiting)
        LIST_REMOVE(wait, link);
    wait->waiting = false;
    later_cancel(&wait->ready);
}

static void add_root(const struct buf *der)
{
    struct cursor subject;
    X509_NAME *name = der_find_subject(buf_cursor(der), &subject)
                          ? d2i_X509_NAME(NULL, &subject.at, (long)subject.left)
                          : NULL;
    if (name)
        *ARRAY_PUSH(roots, root_count) = (struct root){
            .subject = name,
            .der = memcpy(xmalloc(der->length), der->data, der->length),
            .length = der->length,
        };
}

int roots_on_message(void *context, struct message *message, struct error *err)
{
    (void)context;
    cleanup_buf struct buf text = BUF_INIT(GATEWAY_MAX_TRUST_BYTES);
    cleanup_buf struct buf der = BUF_INIT(PEM_MAX_CERTIFICATE);
    if (fs_read_fd(message->fds[0], &text) < 0)
        return error_set(err, errno, "cannot read the trusted authorities");
    for (struct cursor rest = buf_cursor(&text); pem_next_certificate(&rest, &der);)
        add_root(&der);
    ERR_clear_error();
    ready = true;
    for (struct roots_wait *wait; (wait = LIST_FIRST(&waits));) {
        roots_cancel(wait);
        later_queue(&wait->ready);
    }
    return 0;
}

/* Moves every root of that name into the store, and whatever signed those. */
static void load_named(X509_STORE *store, const X509_NAME *name)
{
    for (struct root *root = roots; root && root < roots + root_count; root++) {
        if (!root->der || X509_NAME_cmp(root->subject, name) != 0)
            continue;
        cleanup_free uint8_t *der = take_ptr(&root->der);
        X509 *certificate = d2i_X509(NULL, &(const uint8_t *){ der }, (long)root->length);
        if (certificate && X509_STORE_add_cert(store, certificate))
            load_named(store, X509_get_issuer_name(certificate));
        X509_free(certificate);
    }
}

int roots_verify(X509_STORE_CTX *verification, void *unused)
{
    (void)unused;
    X509_STORE *store = X509_STORE_CTX_get0_store(verification);
    const STACK_OF(X509) *chain = X509_STORE_CTX_get0_untrusted(verification);
    for (int i = 0; i < sk_X509_num(chain); i++) {
        load_named(store, X509_get_issuer_name(sk_X509_value(chain, i)));
        load_named(store, X509_get_subject_name(sk_X509_value(chain, i)));
    }
    ERR_clear_error();
    return X509_verify_cert(verification);
}
