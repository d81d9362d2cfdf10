blueprint:
  name: Betimes alert, with buttons to answer it
  description: >-
    Rings a phone when a Betimes sensor turns on, also in silent mode. Its buttons acknowledge the incident
    or mark it as a false alarm. When the incident ends, the notification says so.
  domain: automation
  homeassistant:
    min_version: 2024.11.0
  input:
    sensor:
      name: Sensor
      description: One camera's sensor for one kind, such as Hall Fall.
      selector:
        entity:
          filter: {integration: mqtt, domain: binary_sensor, device_class: safety}
    notify:
      name: Notify action
      description: Such as notify.mobile_app_annas_phone, or that of a group of phones.
      selector:
        text:
    topic:
      name: The camera's MQTT topic
      description: Such as betimes/hall.
      selector:
        text:

mode: queued
variables:
  sensor: !input sensor
  topic: !input topic

triggers:
  # The sensor also comes back from "unavailable", which counts only if the incident is still open.
  - {id: began, trigger: state, entity_id: !input sensor, to: "on"}
  - {id: ended, trigger: state, entity_id: !input sensor, from: "on", to: "off"}
  - {id: answered, trigger: event, event_type: mobile_app_notification_action}

actions:
  - choose:
      - conditions: {condition: trigger, id: began}
        sequence:
          - variables:
              incident: "{{ dict(trigger.to_state.attributes) }}"
          - action: !input notify
            data:
              title: "{{ incident.kind | capitalize }}: {{ incident.source }}"
              message: "{{ incident.why | capitalize }}."
              data:
                tag: "{{ sensor }}"
                channel: alarm_stream
                priority: high
                ttl: 0
                push: {interruption-level: critical, sound: {name: default, critical: 1, volume: 1.0}}
                actions:
                  - {title: I am on it, action: "{{ sensor }} acknowledge {{ incident.id }}"}
                  - {title: False alarm, action: "{{ sensor }} false-alarm {{ incident.id }}"}
      - conditions: {condition: trigger, id: ended}
        sequence:
          - action: !input notify
            data:
              title: "{{ trigger.to_state.name }}"
              message: It has ended.
              data:
                tag: "{{ sensor }}"
      - conditions: "{{ trigger.id == 'answered' and trigger.event.data.action.startswith(sensor ~ ' ') }}"
        sequence:
          - action: mqtt.publish
            data:
              topic: "{{ topic }}/{{ trigger.event.data.action.split()[1] }}"
              # In quotes, since Home Assistant would read an id such as 12e4 as a number.
              payload: "'{{ trigger.event.data.action.split()[2] }}'"
              qos: 1
