"""OAuth tokens: how they are asked for, and how they are renewed."""

from itertools import count
from urllib.parse import parse_qsl

import pytest

import skill_sharing as sdk
from skill_sharing.server import OAuth2Tokens, Provider
from tests.sdk.support import state

OAUTH = {"type": "oauth2", "oauth2": {"authorization_url": "/a", "token_url": "/t", "scopes": {}}}
DESCRIBED = {"error": "invalid_scope", "error_description": "No scope is called x."}


def test_a_revoked_token_is_renewed_for_a_private_skill(minimal, serve, client, discovery):
    issued, valid, runs = count(), set(), []

    def issue(_):
        token = f"token-{next(issued)}"
        valid.add(token)
        return {"access_token": token, "token_type": "bearer"}

    auth = sdk.ClientCredentials(minimal.on("/token", issue), "me", "s3cret")
    tokens = OAuth2Tokens(
        lambda token: "me" if token in valid else None, authorization_url="/a", token_url="/t"
    )
    app = Provider("Test", database=":memory:")
    app.skill("secret", access="private", auth=tokens)(lambda: runs.append(1))
    url = serve(app)
    skill = discovery.discover(url, auth=auth).skill("secret")
    execution_id = client.invoke(skill, auth=auth).execution_id
    for use in (
        lambda: discovery.discover(url, auth=auth).skill("secret"),
        lambda: client.invoke(skill, auth=auth),
        lambda: client.invoke(url + "/skills/secret", auth=auth),
        lambda: client.resume(skill, execution_id, auth=auth),
    ):
        valid.clear()
        use()
    assert (len(runs), next(issued)) == (3, 5)


@pytest.mark.parametrize(
    ("reply", "kind", "said"),
    [
        ((400, DESCRIBED), sdk.AuthRequiredError, "invalid_scope: No scope is called x."),
        ((200, DESCRIBED), sdk.AuthRequiredError, "No scope is called x."),
        ((403, DESCRIBED), sdk.AuthRequiredError, "No scope is called x."),
        ((404, b"gone"), sdk.ProviderError, "The token URL"),
        ((422, DESCRIBED), sdk.ProviderError, "No scope is called x."),
        ((503, DESCRIBED), sdk.EndpointUnreachableError, "No scope is called x."),
        ({"access_token": "abcd", "token_type": "DPoP"}, sdk.InvalidReplyError, "'DPoP'"),
    ],
)
def test_a_token_that_cannot_be_had(minimal, client, reply, kind, said):
    auth = sdk.ClientCredentials(minimal.on("/token", reply), "me", "s3cret")
    with pytest.raises(sdk.SkillSharingError) as caught:
        client.invoke(minimal.skill(auth=OAUTH), auth=auth)
    assert (type(caught.value), caught.value.may_have_run) == (kind, False)
    assert said in str(caught.value) and not minimal.requests("/run")


@pytest.mark.parametrize("resources", [["https://a.example/?x&y"], ["urn:a", "urn:b"]])
def test_audience_and_resource_reach_a_token_url_that_has_moved(minimal, client, resources):
    minimal.on("/run", state("completed", output=1))
    url = minimal.on("/old", (308, b"", {"Location": minimal.on("/token", {"access_token": "abcd"})}))
    resource = resources if len(resources) > 1 else resources[0]
    auth = sdk.ClientCredentials(url, "me", "s3cret", audience="shop", resource=resource)
    client.invoke(minimal.skill(auth=OAUTH), auth=auth)
    assert parse_qsl(minimal.requests("/token")[0].body.decode()) == [
        ("grant_type", "client_credentials"),
        ("audience", "shop"),
        *(("resource", each) for each in resources),
    ]
