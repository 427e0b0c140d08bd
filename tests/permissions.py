import sys


def open_to_everyone(path):
    if sys.platform != "win32":
        path.chmod(0o755 if path.is_dir() else 0o644)
        return path
    import win32security as security  # It comes with mcp.

    kind = security.DACL_SECURITY_INFORMATION
    descriptor = security.ConvertStringSecurityDescriptorToSecurityDescriptor("D:(A;OICI;FA;;;WD)", 1)
    security.SetFileSecurity(str(path), kind, descriptor)
    return path
