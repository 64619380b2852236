"""What users only read: accounts, locations, images and storage policies."""

from vmflow.sandbox.decort import records
from vmflow.sandbox.decort.endpoints import listing, read
from vmflow.sandbox.decort.errors import require
from vmflow.sandbox.decort.model import GID
from vmflow.sandbox.decort.records import Record
from vmflow.sandbox.decort.state import State


@listing("account/list", "by_id=id name acl=_acl status")
def list_accounts(state: State) -> list[Record]:
    return [records.listed_account(account) for account in state.listed(state.accounts.values())]


@read("account/get")
def get_account(state: State, accountId: int) -> Record:
    return records.account(state, state.find(state.accounts, accountId, "account"))


@listing("locations/list", "by_id=id name flag locationCode")
def list_locations(state: State) -> list[Record]:
    return [{"gid": GID, "id": 1, "guid": 1, "locationCode": "ds1", "name": "ds1", "flag": ""}]


@listing(
    "image/list",
    "by_id=id name status architecture typeImage=type imageSize=size sepId sepName=_sepName pool public=_public "
    "hotResize bootable",
    only={"accountId": ["3.8.6"]},
)
def list_images(state: State, accountId: int = 0) -> list[Record]:
    images = state.listed(state.images.values(), deleted=True)
    return [records.listed_image(image) for image in images if not accountId or image.account_id in (0, accountId)]


@read("image/get")
def get_image(state: State, imageId: int, show_all: bool = False) -> Record:
    image = state.find(state.images, imageId, "image")
    require(show_all or image.status == "CREATED", f"image {imageId} not found", "missing")
    return records.image(image)


@listing("storage_policy/list", "name")
def list_policies(state: State, account_id: int = 0) -> list[Record]:
    policies = [policy for policy in state.policies.values() if not account_id or policy.account_id in (0, account_id)]
    return [records.identity(policy) | {"storage_policy_id": policy.id} for policy in policies]


def check_policy(state: State, policy_id: int, account_id: int) -> None:
    if state.version == "4.6":
        require(policy_id, "storage_policy_id Field required")
        policy = state.usable(state.policies, policy_id, "storage policy")
        require(policy.account_id in (0, account_id), f"storage policy {policy_id} is not open to this account")
