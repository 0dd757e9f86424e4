using System;
using System.Collections.Generic;
using System.Linq;

namespace Mien
{
    /// <summary>Mien's datagrams in, faces and events out. Times are seconds on any steady clock.</summary>
    public sealed class Room
    {
        public const int Slots = 8;

        double heard;

        public IReadOnlyList<Face> Faces { get; } = Enumerable.Range(0, Slots).Select(slot => new Face()).ToArray();
        public IReadOnlyList<Hand> UnownedHands { get; } = Enumerable.Range(0, Slots).Select(slot => new Hand("nobody")).ToArray();
        public Voice Voice { get; } = new Voice();
        public Audience Audience { get; } = new Audience();
        public bool Live { get; private set; }

        public event Action Started, Stopped;
        public event Action<int> Nodded, ShookHead;
        public event Action<int, string> Waved;

        public void Read(byte[] datagram, double now)
        {
            foreach (Message message in Osc.Parse(datagram)) Take(message, now);
        }

        /// <summary>Let go of those who are no longer seen, and of everyone after a silence.</summary>
        public void Expire(double now, double timeout)
        {
            Audience.Expire(now);
            if (!Live || now - heard < timeout) return;
            Live = false;
            foreach (Face face in Faces) face.Rest();
            foreach (Hand hand in UnownedHands) hand.Rest();
            Voice.Rest();
            Audience.Expire(double.PositiveInfinity);
            Stopped?.Invoke();
        }

        void Take(Message message, double now)
        {
            string[] parts = message.Address.Split(new[] { '/' }, 6);
            // The heartbeat goes on while a camera is stuck, and the face must not stay frozen.
            if (parts.Length < 3 || parts[0] != "" || parts[1] != "mien" || parts[2] == "heartbeat") return;
            heard = now;
            if (!Live)
            {
                Live = true;
                Started?.Invoke();
            }
            if (parts.Length == 3) TakeEvent(parts[2], message, now);
            else if (parts[2] == "voice") Voice.Take(parts[3], string.Join("/", parts.Skip(4)), message);
            else if (parts.Length > 4 && parts[3].Length == 1)
            {
                int slot = parts[3][0] - '0';
                if (slot < 0 || slot >= Slots) return;
                if (parts[2] == "hand") UnownedHands[slot].Take(parts[4], message);
                if (parts[2] != "face") return;
                string item = parts.Length > 5 ? parts[5] : "";
                Faces[slot].Take(parts[4], item, message);
                Heal(Faces[slot], parts[4], item, now);
            }
        }

        void TakeEvent(string kind, Message m, double now)
        {
            switch (kind + "," + m.Tags)
            {
                case "enter,i": Audience.See(m.Int(0), now, true); break;
                case "leave,i": Audience.Dismiss(m.Int(0)); break;
                case "emotion,iisf":
                    Audience.See(m.Int(0), now, true);
                    Audience.NoteEmotion(m.Int(0), m.Int(1), m.Text(2));
                    break;
                case "mouth,iis":
                    Audience.See(m.Int(0), now, true);
                    Audience.NoteMouth(m.Int(0), m.Int(1), m.Text(2));
                    break;
                case "nod,i": Nodded?.Invoke(m.Int(0)); break;
                case "shake,i": ShookHead?.Invoke(m.Int(0)); break;
                case "gesture,iiss":
                    Audience.See(m.Int(0), now, true);
                    Audience.NoteGesture(m.Int(0), m.Int(1), m.Text(2), m.Text(3));
                    break;
                case "wave,is": Waved?.Invoke(m.Int(0), m.Text(1)); break;
            }
        }

        void Heal(Face face, string field, string item, double now)
        {
            if (field == "id") Audience.See(face.Id, now, false);
            else if (field == "name") Audience.NoteEmotion(face.Id, face.Code, face.Emotion);
            else if (field == "mouthName") Audience.NoteMouth(face.Id, face.MouthCode, face.Mouth);
            else if (field == "hand" && face.Id >= 0 && (item == "left/gestureName" || item == "right/gestureName"))
            {
                string side = item.Split('/')[0];
                Audience.NoteGesture(face.Id, face.Hands[side].Code, face.Hands[side].Gesture, side);
            }
        }
    }
}
