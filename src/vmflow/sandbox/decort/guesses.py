"""What the simulator has to choose because no public source establishes it."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self


@dataclass(frozen=True, kw_only=True)
class Guesses:
    """Every field is a guess, never a fact about the platform. A client must work whichever way they fall."""

    # Errors and replies
    missing_status: int = 404
    duplicate_status: int = 409
    quota_status: int = 409
    wrong_state_status: int = 409
    json_errors: bool = True  # otherwise plain text
    refusal_is_false: bool = False  # a call with a boolean reply answers a wrong state with 200 and `false`
    restore_reply_is_text: bool = False
    nulls_for_empty: bool = False  # empty arrays and objects inside records
    unknown_parameters: Literal["ignored", "refused"] = "ignored"
    reads_query_on_4: bool = True
    policy_list_takes_post: bool = False

    # Logins
    bad_token_status: int = 401
    token_has_exp: bool = True
    login_reply_quoted: bool = True
    quoted_authkey_accepted: bool = True

    # Listings
    first_page: int = 1
    page_size_cap: int | None = None
    cap_applies_unpaged: bool = False  # also to a request that names no `size`
    entry_count: Literal["matches", "page"] = "matches"
    newest_first: bool = False
    filters_ignore_case: bool = False
    destroyed_in_lists: bool = False  # wherever deleted objects are listed
    destroyed_answers_get: bool = True
    deleted_in_rg_computes: bool = False
    deleted_disks_in_list: bool = False

    # Parameters left out
    default_start: bool = True
    default_permanently: bool = False
    default_detach_disks: bool = False
    default_net_type: Literal["NONE", "group"] = "NONE"  # up to 3.8.6; "group" is the group's default network
    default_ext_net_id: int = -1
    new_groups_have_policies: bool = True  # otherwise 4.6 refuses every VM in a group that `rg/create` made

    # Computes
    status_after_restore: Literal["DISABLED", "ENABLED"] = "DISABLED"
    deleted_keeps_interfaces: bool = True
    disable_stops: bool = True
    repeats_refused: bool = True  # starting what is started, enabling what is enabled
    stop_when_paused: bool = True
    starts_without_interface: bool = True
    forced_resize_restarts: bool = False  # `force` gets a refused hot resize through, by a restart
    hot_detach: bool = True
    first_interface_hot: bool = True
    tag_add_overwrites: bool = True  # otherwise a new value for a key is refused
    duplicate_rules_refused: bool = False  # otherwise the rule is stored twice

    # Snapshots
    snapshot_passes_a_state: bool = False  # the VM is in a state that no source names, and then the snapshot shows
    rolls_back_running: bool = True
    rollback_starts: bool = False
    rollback_drops_later_snapshots: bool = False
    rollback_detaches_later_disks: bool = False

    # Disks and networks
    disk_passes_creating: bool = False
    hot_disk_resize_status: Literal[200, 202] = 200
    vins_status: Literal["ENABLED", "CREATED"] = "ENABLED"
    vins_network_has_prefix: bool = True
    natable_vins_ip: Literal["vm", "gateway"] = "vm"
    forward_vins: Literal["first", "last"] = "first"  # which of a VM's gateways `compute/pfwAdd` uses
    rules_survive_detach: bool = False
    range_keeps_local_port: bool = False  # otherwise a range's local port becomes its public start
    attach_twice: bool = True
    addresses_from_top: bool = False

    @classmethod
    def contrary(cls, **changes: Any) -> Self:
        """The opposite choices, except where public clients show that the opposite cannot be the rule."""
        opposite = cls(
            missing_status=400,
            duplicate_status=400,
            quota_status=400,
            wrong_state_status=400,
            json_errors=False,
            refusal_is_false=True,
            restore_reply_is_text=True,
            nulls_for_empty=True,
            unknown_parameters="refused",
            reads_query_on_4=False,
            policy_list_takes_post=True,
            bad_token_status=403,
            token_has_exp=False,
            login_reply_quoted=False,
            quoted_authkey_accepted=False,
            first_page=0,
            page_size_cap=2,
            entry_count="page",
            newest_first=True,
            filters_ignore_case=True,
            destroyed_in_lists=True,
            destroyed_answers_get=False,
            deleted_in_rg_computes=True,
            deleted_disks_in_list=True,
            default_start=False,
            default_permanently=True,
            default_detach_disks=True,
            default_net_type="group",
            default_ext_net_id=0,
            status_after_restore="ENABLED",
            deleted_keeps_interfaces=False,
            disable_stops=False,
            repeats_refused=False,
            stop_when_paused=False,
            forced_resize_restarts=True,
            hot_detach=False,
            first_interface_hot=False,
            tag_add_overwrites=False,
            duplicate_rules_refused=True,
            snapshot_passes_a_state=True,
            rolls_back_running=False,
            rollback_starts=True,
            rollback_drops_later_snapshots=True,
            rollback_detaches_later_disks=True,
            disk_passes_creating=True,
            hot_disk_resize_status=202,
            vins_status="CREATED",
            vins_network_has_prefix=False,
            natable_vins_ip="gateway",
            forward_vins="last",
            rules_survive_detach=True,
            range_keeps_local_port=True,
            attach_twice=False,
            addresses_from_top=True,
        )
        return replace(opposite, **changes)
