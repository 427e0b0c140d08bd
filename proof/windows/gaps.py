"""What Wine 8 lacks, and the lines that the proof appends to its own copy of a library to make up for it.

None touches t3poll. What each stands in for is not proved.
"""

GAPS = {
    # Wine finds its own libraries through variables, which the tests and the demo would clear.
    "sitecustomize.py": """
import os
os.unsetenv = lambda name, unset=os.unsetenv: name.startswith("WINE") or unset(name)
""",
    # Wine names neither a process's executable nor a socket's owner. Here all own what Linux lists.
    "psutil/__init__.py": """
Process.exe = lambda process: process.cmdline()[0]

def _sockets(process, kind="inet"):
    states = {"01": CONN_ESTABLISHED, "0A": CONN_LISTEN}
    with open("Z:/proc/net/tcp") as table:
        rows = [line.split()[1:4] for line in table][1:]
    address = lambda text: _ntp.addr("127.0.0.1", int(text[-4:], 16))
    return [_ntp.pconn(-1, 2, 1, address(near), address(far), states.get(state)) for near, far, state in rows]

Process.net_connections = _sockets
""",
    # Wine knows only an older form of a chain engine's settings, and accepts a chain that leads to no root.
    "truststore/_windows.py": """
def CertCreateCertificateChainEngine(settings, engine, create=CertCreateCertificateChainEngine):
    settings.contents.cbSize = CERT_CHAIN_ENGINE_CONFIG.dwExclusiveFlags.offset
    return create(settings, engine)

def CertVerifyCertificateChainPolicy(policy, chain, rules, status, verify=CertVerifyCertificateChainPolicy):
    verify(policy, chain, rules, status)
    is_partial, error = 0x10000, 0x800B010A
    if chain.contents.TrustStatus.dwErrorStatus & is_partial:
        status.contents.dwError = error
""",
    # Wine matches an IP address only against a certificate's DNS names.
    "trustme/__init__.py": """
_identity_string_to_x509 = x509.DNSName
""",
}
