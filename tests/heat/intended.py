"""The differences from Heat that Settle intends.

Each key is a row of the table in docs/compatibility.md, which says why. Its patterns match whole
lines of the form `TOPIC/REQUEST PATH: HEAT -> SETTLE`.
"""

INTENDED: dict[str, list[str]] = {
    "Heat's internal errors": [
        r"refusals/missing environment file status: 500 -> 400",
        r"lists/name and tag status: 500 -> 200",
    ],
    "Error bodies": [
        r"service/no such route \.(code|error|explanation|message): .*",
        r".* \.error\.message: absent -> string",
    ],
    "Error types": [
        r'.* \.error\.type: "(ValueError|Invalid)" -> "HTTPBadRequest"',
        r'refusals/numeric name \.error\.type: "StackValidationFailed" -> "HTTPBadRequest"',
        r'(validation|refusals)/.* \.error\.type: "HTTPBadRequest" -> "StackValidationFailed"',
        r'.* \.error\.type: "(ResourceNotFound|HTTPNotFound)" -> "EntityNotFound"',
    ],
    "Hidden values": [r'validation/\w+ \.Parameters\.secret\.Value: "hunter2" -> "\*{6}"'],
    "`stack_owner`": [r".* \.stacks?(\[\])?\.stack_owner: string -> null"],
    "`stack_user_project_id`": [r".* \.stacks?(\[\])?\.stack_user_project_id: string -> null"],
    "`timeout_mins`": [r".* \.stack\.timeout_mins: null -> 60"],
    "`stacks/detail`": [
        r"lists/detail \.stacks\[\]\.(capabilities|notification_topics|parameters|template_description): absent -> \w+",
        r"lists/detail \.stacks\[\]\.(disable_rollback|timeout_mins): absent -> (true|60)",
    ],
    "`global_tenant`": [r"lists/all projects status: 403 -> 200"],
    "Previews": [
        r"(validation/preview( nested)?|previews/\w+) \S+\.(attributes|properties)\.\w+: (null|string) -> (absent|null)",
        r"validation/preview nested \.stack\.outputs\[\]: object -> absent",
        r"previews/\w+ \.resource_changes\.\w+\[\]\.(creation|updated)_time: null -> time",
    ],
    "An event's `resource_properties`": [r"reads/event \.event\.resource_properties\.value: string -> absent"],
    "Resource types": [
        r"service/type \w+ \.attributes\.\w+\.type: string -> absent",
        r"service/type \w+ \.support_status\.version: string -> null",
        r"service/type \w+ \S*\.description: absent -> string",
        r"service/type [\w ]+ \S+\.sequence: absent -> object",
    ],
    "`services`": [
        r"service/services \.services\[\]\.(created|updated)_at: string -> time",
        r"service/services \.services\[\]\.report_interval: number -> null",
    ],
}
