from claims_support import Authority
from serve_support import upload
from support import encoded, sample


def test_claims_are_checked_against_a_trust_list_sent_with_the_files(server):
    acme = Authority()
    files = {"a.jpg": acme.sign(encoded(sample("chelsea")), source_type="trainedAlgorithmicMedia")}
    [line] = server.http.post("/v1/inspect", files=upload(files), data={"trust_list": acme.root}).json()
    credentials = line["claims"]["credentials"]
    assert (line["claims"]["generated"], credentials["state"], credentials["trusted"]) == (True, "intact", True)
    assert line["left_out"] == [] and line["flagged"] == (line["score"] > 0)
    refused = server.http.post("/v1/inspect", files=upload(files), data={"trust_list": "notes"})
    assert refused.is_client_error and "PEM" in refused.text
