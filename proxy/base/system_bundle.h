/* Finds the file of the certificate authorities that this system trusts. libcurl knows only where
 * the system that built it keeps them, and a wheel carries it to others. */
#ifndef CORDON_PROXY_BASE_SYSTEM_BUNDLE_H
#define CORDON_PROXY_BASE_SYSTEM_BUNDLE_H

/* Gives SSL_CERT_FILE, else libcurl's own file if that exists, else another distribution's. With
 * none of them it gives `built_in`, which is NULL for a libcurl that names no file. */
const char *system_bundle(const char *built_in);

#endif
