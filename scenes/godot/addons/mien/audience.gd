extends RefCounted
## Who is there. Events tell it at once, and the state makes up for any that were lost.

signal entered(id: int)
signal left(id: int)
signal emotion_changed(id: int, code: int, emotion: String)
signal mouth_changed(id: int, code: int, mouth: String)
signal gesture_changed(id: int, code: int, gesture: String, side: String)

# Each is longer than Mien waits before it sends the event.
const _ENTER_AFTER := 0.5
const _LEAVE_AFTER := 2.0
const _NEUTRAL_EMOTION := 7
const _NEUTRAL_MOUTH := 1
const _NO_GESTURE := 1
const _SIDES := ["left", "right"]

var _visitors := {}


## Note that a face is in view. A `sure` one has been named in an event.
func see(id: int, now: float, sure: bool) -> void:
	if id < 0:
		return
	if id not in _visitors:
		_visitors[id] = {
			"since": now,
			"entered": false,
			"emotion": _NEUTRAL_EMOTION,
			"mouth": _NEUTRAL_MOUTH,
			"left": _NO_GESTURE,
			"right": _NO_GESTURE,
		}
	var visitor: Dictionary = _visitors[id]
	visitor.seen = now
	if not visitor.entered and (sure or now - visitor.since >= _ENTER_AFTER):
		visitor.entered = true
		entered.emit(id)


func note_emotion(id: int, code: int, emotion: String) -> void:
	if _change(id, "emotion", code):
		emotion_changed.emit(id, code, emotion)


func note_mouth(id: int, code: int, mouth: String) -> void:
	if _change(id, "mouth", code):
		mouth_changed.emit(id, code, mouth)


## A hand that is not in view has no gesture. One with no owner has no state to compare with.
func note_gesture(id: int, code: int, gesture: String, side: String) -> void:
	if code <= 0:
		note_gesture(id, _NO_GESTURE, "none", side)
	elif side in _SIDES and (id < 0 or _change(id, side, code)):
		gesture_changed.emit(id, code, gesture, side)


## A game that follows emotions alone must not keep the smile of someone who has left.
func dismiss(id: int) -> void:
	if id not in _visitors:
		return
	for side: String in _SIDES:
		note_gesture(id, _NO_GESTURE, "none", side)
	note_emotion(id, _NEUTRAL_EMOTION, "neutral")
	var had_entered: bool = _visitors.get(id, {}).get("entered", false)
	_visitors.erase(id)
	if had_entered:
		left.emit(id)


## Dismiss whoever has not been seen for a while. At a `now` of INF that is everyone.
func expire(now: float) -> void:
	for id: int in _visitors.keys():
		if id in _visitors and now - _visitors[id].seen >= _LEAVE_AFTER:
			dismiss(id)


func _change(id: int, field: String, code: int) -> bool:
	var visitor: Dictionary = _visitors.get(id, {})
	if not visitor.get("entered") or code <= 0 or visitor[field] == code:
		return false
	visitor[field] = code
	return true
