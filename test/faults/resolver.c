/* No name under ".test" reaches a name server. A lookup of one is noted in the file that
 * CORDON_TEST_RESOLVER names, and waits for as long as that exists. Then "nowhere.test" has no
 * address, and every other has those of the loopback interface.
 * The function is replaced, not wrapped, so that libcurl's calls come here too. */
#include <dlfcn.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void note_and_wait(const char *name)
{
    const char *path = getenv("CORDON_TEST_RESOLVER");
    const int file = path != NULL ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;

    if (file < 0)
        return;
    dprintf(file, "%s\n", name);
    close(file);
    while (access(path, F_OK) == 0)
        usleep(5000);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **found)
{
    const char *domain = name != NULL ? strrchr(name, '.') : NULL;
    int (*real)(const char *, const char *, const struct addrinfo *, struct addrinfo **);

    *(void **)&real = dlsym(RTLD_NEXT, "getaddrinfo");
    if (domain == NULL || strcmp(domain, ".test") != 0 ||
        (hints != NULL && hints->ai_flags & AI_NUMERICHOST))
        return real(name, service, hints, found);
    note_and_wait(name);
    return strcmp(name, "nowhere.test") == 0 ? EAI_NONAME : real(NULL, service, hints, found);
}
