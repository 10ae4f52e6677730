/* Checks the very files that QEMU is about to boot. Every launch waits for this, so it uses
 * OpenSSL, which hashes several times faster than the launcher's library. */
#include "base/path.h"
#include "base/text.h"
#include "vm/engine.h"

#include <fcntl.h>
#include <openssl/evp.h>
#include <stdio.h>

static void free_context(EVP_MD_CTX **context)
{
    EVP_MD_CTX_free(*context);
}

static int hash_file(const char *path, struct digest *digest, struct error *err)
{
    static uint8_t chunk[128 << 10];
    cleanup(free_context) EVP_MD_CTX *context = EVP_MD_CTX_new();
    cleanup_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool sound = context && EVP_DigestInit_ex(context, EVP_sha256(), NULL);
    ssize_t got = -1;
    while (fd >= 0 && (got = read(fd, chunk, sizeof chunk)) > 0)
        sound = sound && EVP_DigestUpdate(context, chunk, (size_t)got);
    if (got < 0 || !sound || !EVP_DigestFinal_ex(context, chunk, NULL))
        return error_set(err, got < 0 ? errno : 0, "cannot hash '%s'", path);
    for (size_t i = 0; i < sizeof digest->hex / 2; i++)
        snprintf(digest->hex + 2 * i, 3, "%02x", chunk[i]);
    return 0;
}

int pins_check_boot_files(const struct vm_settings *settings, struct error *err)
{
    static const char *const paths[VM_BOOT_FILES] = {
        [VM_FILE_KERNEL] = VM_KERNEL,
        [VM_FILE_INITRAMFS] = VM_INITRAMFS,
    };
    for (size_t i = 0; i < VM_BOOT_FILES; i++) {
        struct digest found;
        if (hash_file(paths[i], &found, err) < 0)
            return -1;
        if (!streq(found.hex, settings->pins[i].hex)) {
            error_set(err, 0, "the guest's %s differs from its pinned hash", path_base(paths[i]));
            return error_hint(err, "%s", settings->remedy);
        }
    }
    return 0;
}
