using System;
using System.Collections.Generic;
using System.Linq;

namespace Mien
{
    /// <summary>Who is there. Events tell it at once, and the state makes up for any that were lost.</summary>
    public sealed class Audience
    {
        // Each is longer than Mien waits before it sends the event.
        const double EnterAfter = 0.5, LeaveAfter = 2;
        const int NeutralEmotion = 7, NeutralMouth = 1, NoGesture = 1;

        sealed class Visitor
        {
            public double Since, Seen;
            public bool Entered;
            public int Emotion = NeutralEmotion, Mouth = NeutralMouth;
            public readonly Dictionary<string, int> Gestures = new Dictionary<string, int> { ["left"] = NoGesture, ["right"] = NoGesture };
        }

        readonly Dictionary<int, Visitor> visitors = new Dictionary<int, Visitor>();

        public event Action<int> Entered, Left;
        public event Action<int, int, string> EmotionChanged, MouthChanged;
        public event Action<int, int, string, string> GestureChanged;

        /// <summary>Note that a face is in view. A sure one has been named in an event.</summary>
        internal void See(int id, double now, bool sure)
        {
            if (id < 0) return;
            if (!visitors.TryGetValue(id, out Visitor visitor)) visitors[id] = visitor = new Visitor { Since = now };
            visitor.Seen = now;
            if (visitor.Entered || !(sure || now - visitor.Since >= EnterAfter)) return;
            visitor.Entered = true;
            Entered?.Invoke(id);
        }

        internal void NoteEmotion(int id, int code, string name)
        {
            if (HasEntered(id, out Visitor visitor) && code > 0 && visitor.Emotion != code)
            {
                visitor.Emotion = code;
                EmotionChanged?.Invoke(id, code, name);
            }
        }

        internal void NoteMouth(int id, int code, string name)
        {
            if (HasEntered(id, out Visitor visitor) && code > 0 && visitor.Mouth != code)
            {
                visitor.Mouth = code;
                MouthChanged?.Invoke(id, code, name);
            }
        }

        /// <summary>A hand that is not in view has no gesture. One with no owner has no state to compare with.</summary>
        internal void NoteGesture(int id, int code, string name, string side)
        {
            if (side != "left" && side != "right") return;
            if (code <= 0)
            {
                code = NoGesture;
                name = "none";
            }
            if (id >= 0)
            {
                if (!HasEntered(id, out Visitor visitor) || visitor.Gestures[side] == code) return;
                visitor.Gestures[side] = code;
            }
            GestureChanged?.Invoke(id, code, name, side);
        }

        /// <summary>A game that follows emotions alone must not keep the smile of someone who has left.</summary>
        internal void Dismiss(int id)
        {
            if (!visitors.ContainsKey(id)) return;
            NoteGesture(id, NoGesture, "none", "left");
            NoteGesture(id, NoGesture, "none", "right");
            NoteEmotion(id, NeutralEmotion, "neutral");
            bool hadEntered = HasEntered(id, out Visitor visitor);
            visitors.Remove(id);
            if (hadEntered) Left?.Invoke(id);
        }

        /// <summary>Dismiss whoever has not been seen for a while. At infinity that is everyone.</summary>
        internal void Expire(double now)
        {
            foreach (var gone in visitors.Where(each => now - each.Value.Seen >= LeaveAfter).ToArray()) Dismiss(gone.Key);
        }

        bool HasEntered(int id, out Visitor visitor) => visitors.TryGetValue(id, out visitor) && visitor.Entered;
    }
}
