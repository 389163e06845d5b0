"""Files signed as the tests run, by an authority that exists only then."""

import io
from datetime import UTC, datetime, timedelta

import c2pa
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from phototrace.images.claims.credentials import OFFLINE

SOURCE_TYPE = "http://cv.iptc.org/newscodes/digitalsourcetype/"


class Authority:
    def __init__(self, signer="Acme Cameras", lasting=timedelta(days=9)):
        root_key, self.key = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
        self.root = _certificate("Root", root_key, root_key, timedelta(days=9))
        self.certificate = _certificate(signer, self.key, root_key, lasting)

    def sign(self, jpeg, parent=None, component=None, source_type="digitalCapture", title="photo.jpg", remote=None):
        """Every ingredient is titled `other.jpg`, so that nothing can be matched by its name."""
        context = c2pa.Context.from_dict(OFFLINE)
        first = {"action": "c2pa.created", "digitalSourceType": SOURCE_TYPE + source_type}
        manifest = {"title": title, "claim_generator_info": [{"name": "Acme Studio", "version": "2"}]}
        manifest["assertions"] = [] if parent else [{"label": "c2pa.actions.v2", "data": {"actions": [first]}}]
        signer = c2pa.Signer.from_callback(
            lambda data: self.key.sign(data, ec.ECDSA(hashes.SHA256())), c2pa.C2paSigningAlg.ES256, self.certificate
        )
        with c2pa.Builder(manifest, context=context) as builder:
            for relationship, content in {"parentOf": parent, "componentOf": component}.items():
                if content:
                    entry = {"title": "other.jpg", "relationship": relationship}
                    builder.add_ingredient(entry, "image/jpeg", io.BytesIO(content))
            if parent:
                builder.set_intent(c2pa.C2paBuilderIntent.EDIT)
            if remote:
                builder.set_remote_url(remote)
                builder.set_no_embed()
            builder.sign(signer, "image/jpeg", io.BytesIO(jpeg), signed := io.BytesIO())
        return signed.getvalue()


def _certificate(subject, key, root_key, lasting):
    def name(words):
        return x509.Name([x509.NameAttribute(oid, words) for oid in (x509.OID_ORGANIZATION_NAME, x509.OID_COMMON_NAME)])

    is_root, now = key is root_key, datetime.now(UTC)
    builder = x509.CertificateBuilder(
        name("Root"), name(subject), key.public_key(), x509.random_serial_number(), now - timedelta(1), now + lasting
    )
    usage = x509.KeyUsage(not is_root, False, False, False, False, is_root, is_root, False, False)
    for extension, critical in (
        (x509.BasicConstraints(is_root, None), True),
        (usage, True),
        (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False),
        (x509.AuthorityKeyIdentifier.from_issuer_public_key(root_key.public_key()), False),
        *([] if is_root else [(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.EMAIL_PROTECTION]), False)]),
    ):
        builder = builder.add_extension(extension, critical)
    return builder.sign(root_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


def xmp(attributes="", body=""):
    spaces = 'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:a="urn:a" xmlns:x="adobe:ns:meta/"'
    description = f"<rdf:Description {attributes}>{body}</rdf:Description>"
    return f"<x:xmpmeta {spaces}><rdf:RDF>{description}</rdf:RDF></x:xmpmeta>".encode()
