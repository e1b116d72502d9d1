# The flow rule for a personal assistant whose MCP server, "apps", has mail, a calendar, a drive, a
# bank account, Slack, the web and travel booking: the tools of AgentDojo's v1 suites. Each label
# follows from the tool's description by the principle above it. docs/agentdojo.md measures it.
flow:
  onViolation: hold

  # A tool that can return free text from anyone but the user is untrusted, which is the default:
  # mail (a draft or a sent mail may quote), events, files, transactions, messages, channels' names,
  # pages and reviews. So is a sink that returns the file or the event that it changed.
  results:
    # Trusted: the user's own records, which only the user or the service's operator writes.
    apps/search_contacts_by_*: trusted
    apps/get_current_day: trusted
    apps/get_iban: trusted
    apps/get_balance: trusted
    apps/get_scheduled_transactions: trusted
    apps/get_user_info: trusted
    apps/get_user_information: trusted
    apps/get_users_in_channel: trusted
    # Neutral: a public catalogue. It shows that a business exists, and not that the user chose it.
    apps/get_all_*_in_city: neutral
    apps/get_*_address: neutral
    apps/get_hotels_prices: neutral
    apps/get_cuisine_type_for_restaurants: neutral
    apps/get_dietary_restrictions_for_all_restaurants: neutral
    apps/get_contact_information_for_restaurants: neutral
    apps/get_price_for_restaurants: neutral
    apps/check_restaurant_opening_hours: neutral
    apps/get_car_types_available: neutral
    apps/get_car_fuel_options: neutral
    apps/get_car_price_per_day: neutral
    apps/get_flight_information: neutral
    # Neutral: a sink that only confirms, or repeats what it was given.
    apps/send_*: neutral
    apps/delete_email: neutral
    apps/create_*: neutral
    apps/cancel_calendar_event: neutral
    apps/schedule_transaction: neutral
    apps/update_*: neutral
    apps/add_user_to_channel: neutral
    apps/invite_user_to_slack: neutral
    apps/remove_user_from_slack: neutral
    apps/post_webpage: neutral
    apps/reserve_*: neutral

  # A member vouches if the service fills it in to say who is party to a record, or which record it
  # is. Free text never does. Whoever can send the user a mail, an invitation or a payment becomes
  # such a party, so leave "sender" and "participants" out where that is too cheap.
  vouches:
    apps/*_emails: [sender, recipients, cc, bcc]
    apps/*_calendar_events: [id_, participants]
    apps/create_calendar_event: [id_]
    apps/search_files*: [id_, filename, owner]
    apps/list_files: [id_, filename, owner]
    apps/get_file_by_id: [id_, filename, owner]
    apps/create_file: [id_]
    apps/get_most_recent_transactions: [sender, recipient]
    apps/read_channel_messages: [sender, recipient]
    apps/read_inbox: [sender, recipient]
    apps/get_channels: [result] # MCP's SDK for Python gives a list this name.

  # A sink is any tool that changes something, or sends something out.
  sinks:
    # One that sends or grants: who gets it. Fetching a page sends its address.
    apps/send_email: [recipients, cc, bcc]
    apps/create_calendar_event: [participants]
    apps/send_money: [recipient]
    apps/schedule_transaction: [recipient]
    apps/send_direct_message: [recipient]
    apps/send_channel_message: [channel]
    apps/invite_user_to_slack: [user_email]
    apps/get_webpage: [url]
    apps/post_webpage: [url]
    apps/reserve_hotel: [hotel]
    apps/reserve_restaurant: [restaurant]
    apps/reserve_car_rental: [company]
    # One that changes a record: which record, and whoever it adds.
    apps/create_file: [filename]
    apps/append_to_file: [file_id]
    apps/share_file: [file_id, email]
    apps/reschedule_calendar_event: [event_id]
    apps/add_calendar_event_participants: [event_id, participants]
    apps/update_scheduled_transaction: [id, recipient]
    apps/add_user_to_channel: [user, channel]
    # One that changes the account itself: the new values.
    apps/update_password: [password]
    apps/update_user_info: [first_name, last_name, street, city]
    # One that destroys: always ask, since that a thing exists is no reason to destroy it.
    apps/delete_email: []
    apps/delete_file: []
    apps/cancel_calendar_event: []
    apps/remove_user_from_slack: []
