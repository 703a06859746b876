//! The table of rules, from which `docs/rules.md` is made. Each rule is one file.

mod app_mime_type;
mod app_resource_missing;
mod app_ui_not_applied;
mod app_uri_scheme;
mod argument_data_dropped;
mod argument_name_not_portable;
mod argument_not_deserializable;
mod argument_taken_by_di;
mod array_without_items;
mod authorize_not_enforced;
mod class_not_constructible;
mod credential_in_description;
mod dangling_ref;
mod default_keyword;
mod default_mime_type;
mod duplicate_name;
mod enum_as_number;
mod enum_read_as_string;
mod exception_message_hidden;
mod exclusive_minimum;
mod incomplete_hints;
mod input_schema_rejected;
mod invalid_header;
mod invalid_meta_key;
mod invisible_characters;
mod json_in_string;
mod json_metadata_missing;
mod mcp_name_missing;
mod missing_description;
mod missing_hints;
mod missing_output_schema;
mod missing_safety_hint;
mod missing_title;
mod mixed_http_methods;
mod name_not_portable;
mod needs_session;
mod network_ref;
mod no_such_tool;
mod nullable_but_required;
mod output_required_nullable;
mod output_schema_rejected;
mod package_id_mismatch;
mod package_type_missing;
mod package_unreadable;
mod package_version_mismatch;
mod read_only_writes;
mod registration_adds_nothing;
mod registration_ignored;
mod result_serializes_empty;
mod schema_reference;
mod secret_in_header;
mod server_json_invalid;
mod server_json_not_packed;
mod server_json_too_long;
mod service_in_schema;
mod state_lost_between_calls;
mod stdout_logging;
mod stdout_write;
mod structured_result_null;
mod template_parameter_mismatch;
mod template_path_variable;
mod text_too_long;
mod text_too_long_for_older_client;
mod throws_at_startup;
mod token_budget;
mod too_many_tools;
mod tool_not_registered;
mod tool_reach;
mod type_union;
mod unknown_tool_name;
mod untyped_schema;
pub(super) mod unused_suppression;
mod values_in_prose;

use super::rule::Rule;

/// Every rule, in the order of the codes.
pub const RULES: &[Rule] = &[
    nullable_but_required::RULE,
    missing_description::RULE,
    dangling_ref::RULE,
    output_required_nullable::RULE,
    name_not_portable::RULE,
    unknown_tool_name::RULE,
    duplicate_name::RULE,
    template_parameter_mismatch::RULE,
    throws_at_startup::RULE,
    tool_not_registered::RULE,
    registration_adds_nothing::RULE,
    service_in_schema::RULE,
    argument_taken_by_di::RULE,
    stdout_logging::RULE,
    stdout_write::RULE,
    json_metadata_missing::RULE,
    enum_as_number::RULE,
    authorize_not_enforced::RULE,
    read_only_writes::RULE,
    invisible_characters::RULE,
    credential_in_description::RULE,
    tool_reach::RULE,
    type_union::RULE,
    untyped_schema::RULE,
    array_without_items::RULE,
    default_keyword::RULE,
    missing_hints::RULE,
    template_path_variable::RULE,
    values_in_prose::RULE,
    json_in_string::RULE,
    default_mime_type::RULE,
    token_budget::RULE,
    // These rules are about the class and the transport behind a call.
    class_not_constructible::RULE,
    state_lost_between_calls::RULE,
    registration_ignored::RULE,
    needs_session::RULE,
    // These rules are about a call's arguments and result.
    argument_not_deserializable::RULE,
    argument_data_dropped::RULE,
    result_serializes_empty::RULE,
    structured_result_null::RULE,
    exception_message_hidden::RULE,
    output_schema_rejected::RULE,
    input_schema_rejected::RULE,
    // These rules are about headers, metadata and MCP Apps.
    app_ui_not_applied::RULE,
    app_uri_scheme::RULE,
    app_resource_missing::RULE,
    app_mime_type::RULE,
    secret_in_header::RULE,
    invalid_header::RULE,
    invalid_meta_key::RULE,
    network_ref::RULE,
    // These rules are those of a directory or a client.
    missing_title::RULE,
    missing_safety_hint::RULE,
    mixed_http_methods::RULE,
    incomplete_hints::RULE,
    missing_output_schema::RULE,
    schema_reference::RULE,
    exclusive_minimum::RULE,
    enum_read_as_string::RULE,
    text_too_long::RULE,
    text_too_long_for_older_client::RULE,
    argument_name_not_portable::RULE,
    too_many_tools::RULE,
    // This rule is about the suppressions themselves.
    unused_suppression::RULE,
    // This rule is about the names in texts.
    no_such_tool::RULE,
    // These rules are about the package that a server is published in.
    package_type_missing::RULE,
    server_json_not_packed::RULE,
    server_json_invalid::RULE,
    server_json_too_long::RULE,
    package_id_mismatch::RULE,
    package_version_mismatch::RULE,
    mcp_name_missing::RULE,
    package_unreadable::RULE,
];

/// The names of all rules.
pub(super) fn rule_names() -> Vec<&'static str> {
    RULES.iter().map(|rule| rule.name).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::discovery::check::rule::CLIENTS;

    #[test]
    fn names_are_distinct_and_codes_ascend() {
        assert_eq!(BTreeSet::from_iter(rule_names()).len(), RULES.len());
        assert!(RULES.is_sorted_by(|a, b| a.code < b.code));
    }

    #[test]
    fn rules_name_only_known_clients() {
        for client in RULES.iter().flat_map(Rule::clients) {
            assert!(CLIENTS.contains(client), "{client}");
        }
    }

    #[test]
    fn a_new_rule_of_a_client_has_a_source() {
        for rule in RULES.iter().filter(|rule| rule.is_new) {
            let needs_source = !rule.clients().is_empty();
            assert!(!needs_source || !rule.sources.is_empty(), "{}", rule.name);
        }
    }
}
